#include "cli/request/target.h"

#include "client/grpc_client.h"
#include "server/local_client.h"
#include "stores/data_folder.h"

namespace levee::cli {
namespace {

Result<client::Credentials> credentials_of(const Target& target) {
  client::Credentials credentials{.token = target.token};
  if (!target.token.empty() && !client::looks_signed(target.token)) {
    LEVEE_TRY(client::check_token("--token", target.token));
  }
  if (target.tls || !target.tls_authorities.empty() || !target.tls_name.empty()) {
    credentials.tls = LEVEE_TRY(client::Trust::load(target.tls_authorities, target.tls_name));
  }
  return credentials;
}

}  // namespace

Flags Target::flags() {
  const Flag stopped{.name = "--data",
                     .target = &data,
                     .help = "The folder of a stopped Levee",
                     .excludes = "--server"};
  return server_flags() + Flags{stopped};
}

Flags Target::server_flags() {
  return {
      setting("--server", &server, "The gRPC address of a running Levee"),
      setting("--token", &token,
              "A bearer token; others can see a command line, but not the variable"),
      setting("--tls", &tls, "Use TLS, trusting the system's certificate authorities"),
      setting("--tls-ca", &tls_authorities, "Use TLS, trusting the authorities in this PEM file"),
      setting("--tls-name", &tls_name, "Use TLS, and expect this name in the certificate"),
      {"--json", &json, "Print JSON"},
  };
}

Result<std::unique_ptr<client::Client>> Target::connect(MissingStore missing) const {
  if (!data) {
    const Address address = LEVEE_TRY(Address::parse("--server", server));
    return std::make_unique<client::GrpcClient>(address,
                                                Reloadable(LEVEE_TRY(credentials_of(*this))));
  }

  if (missing == MissingStore::kRefuse && !stores::is_store(*data)) {
    return fail(Code::kNotFound, "there is no Levee store in {}", *data);
  }
  return server::open_local_client(*data);
}

}  // namespace levee::cli
