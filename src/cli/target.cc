#include "cli/target.h"

#include <filesystem>

#include "base/text.h"
#include "client/grpc_client.h"
#include "server/local_client.h"
#include "wire/json_writer.h"

namespace levee::cli {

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
      {"--json", &json, "Print JSON"},
  };
}

Result<std::unique_ptr<client::Client>> Target::connect(MissingStore missing) const {
  if (!data) {
    return std::make_unique<client::GrpcClient>(LEVEE_TRY(Address::parse("--server", server)));
  }

  std::error_code ignored;
  if (missing == MissingStore::kRefuse &&
      !exists(std::filesystem::path(*data) / "FORMAT", ignored)) {
    return fail(Code::kNotFound, "there is no Levee store in {}", *data);
  }
  return server::open_local_client(*data);
}

void print_json(const wire::Proto& message) {
  fmt::print("{}\n", wire::to_json(message));
}

Result<std::string> checked_text(std::string_view argument, std::string text) {
  if (!is_utf8(text)) {
    return invalid("{} must be valid UTF-8, got {}", argument, quote(text));
  }
  return text;
}

}  // namespace levee::cli
