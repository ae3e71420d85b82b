#include "server/config/access_policy.h"

#include <boost/asio/ip/tcp.hpp>
#include <spdlog/spdlog.h>

#include "base/file.h"

namespace levee::server {
namespace {

// A source that is given but empty is most likely a secret that failed to arrive.
Result<> add_tokens(api::Tokens& tokens, const std::string& source, std::string_view text) {
  api::Tokens alone;
  LEVEE_TRY(alone.add(source, text));
  if (alone.empty()) {
    return invalid("{} holds no token", source);
  }
  return tokens.add(source, text);
}

Result<api::Tokens> load_tokens(const AccessSettings& settings) {
  api::Tokens tokens;
  for (const std::string& entries : settings.tokens) {
    LEVEE_TRY(add_tokens(tokens, "--tokens", entries));
  }
  if (const std::optional<std::string>& path = settings.tokens_file) {
    LEVEE_TRY(add_tokens(tokens, *path, LEVEE_TRY(read_small_file("--tokens-file", *path))));
  }
  return tokens;
}

Result<bool> is_loopback(std::string_view flag, const Address& address) {
  boost::asio::io_context context;
  boost::system::error_code error;
  const auto found = boost::asio::ip::tcp::resolver(context).resolve(address.host, "0", error);
  if (error) {
    return fail(Code::kUnavailable, "can't resolve {} {}: {}", flag, address.to_string(),
                error.message());
  }
  return std::all_of(found.begin(), found.end(),
                     [](const auto& entry) { return entry.endpoint().address().is_loopback(); });
}

}  // namespace

Result<AccessPolicy> AccessPolicy::load(const Settings& settings) {
  const AccessSettings& given = settings.access;
  AccessPolicy access{.allows_insecure = given.insecure};
  access.keyring.tokens = LEVEE_TRY(load_tokens(given));
  if (given.signing_keys) {
    access.keyring.signing_keys = LEVEE_TRY(api::SigningKeys::load(*given.signing_keys));
  }

  access.origins = LEVEE_TRY(api::AllowedOrigins::parse(split_lists(given.origins)));
  if (access.origins.allows_all() && access.keyring.empty()) {
    spdlog::warn(
        "with --allow-origin * and no tokens, any web page can read and change everything");
  }

  if (given.tls_certificate.empty() != given.tls_key.empty()) {
    return invalid("--tls-cert and --tls-key must be given together");
  }
  if (!given.tls_certificate.empty()) {
    access.tls = LEVEE_TRY(api::TlsIdentity::load(given.tls_certificate, given.tls_key));
    access.for_peers.tls = LEVEE_TRY(client::Trust::load(given.tls_authorities, given.tls_name));
  } else if (!given.tls_authorities.empty() || !given.tls_name.empty()) {
    return invalid("--tls-ca and --tls-name are for a server with --tls-cert and --tls-key");
  }

  access.for_peers.token = access.keyring.tokens.first_admin_token().value_or("");
  if (!settings.peers.empty() && !access.keyring.empty() && access.for_peers.token.empty()) {
    return invalid("--peers needs a token with the scope admin, which the nodes show one another");
  }
  return access;
}

Result<> AccessPolicy::check_exposure(std::string_view flag, const Address& address) const {
  if (LEVEE_TRY(is_loopback(flag, address))) {
    return {};
  }

  const std::string place = fmt::format("{} {}", flag, address.to_string());
  if (keyring.empty() && !allows_insecure) {
    return invalid(
        "{} reaches beyond loopback, and anyone there could read and change everything: give "
        "--tokens-file, or --insecure if that is what you want",
        place);
  }

  if (keyring.empty()) {
    spdlog::warn("{} is open to anyone who can reach it", place);
  } else if (!tls) {
    spdlog::warn("{} has no TLS, so tokens cross the network in the clear", place);
  }
  return {};
}

}  // namespace levee::server
