#include "engines/cql/options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <boost/url/authority_view.hpp>

#include "base/text.h"
#include "messages/bucket_width.h"

namespace levee::cql {
namespace {

constexpr std::string_view kUrlForm =
    "cql://HOST[:PORT][,HOST...]/KEYSPACE[?replication=3&bucket=10d]";
constexpr std::uint16_t kDefaultPort = 9042;
constexpr std::size_t kMaxKeyspaceBytes = 48;
constexpr std::int64_t kMaxTimeoutMs = 600'000;

// The name is pasted into statements, so this check also prevents injection.
Result<> check_keyspace(std::string_view name) {
  const auto is_allowed = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; };
  if (name.empty() || name.size() > kMaxKeyspaceBytes || !std::ranges::all_of(name, is_allowed)) {
    return invalid("KEYSPACE in {} must be 1 to {} letters, digits and underscores, got {}",
                   kUrlForm, kMaxKeyspaceBytes, quote(name));
  }
  return {};
}

Result<int> parse_replication(std::string_view text) {
  const int replicas = parse_number<int>(text).value_or(0);
  if (replicas < 1) {
    return invalid("replication must be a number of replicas, such as 3, got {}", quote(text));
  }
  return replicas;
}

}  // namespace

Result<std::string> parse_node(std::string_view text) {
  const auto node = boost::urls::parse_authority(text);
  if (!node || node->encoded_host().empty() ||
      (node->has_port() && !parse_number<std::uint16_t>(node->port()))) {
    return invalid("{} is not a HOST or HOST:PORT in {}", quote(text), kUrlForm);
  }
  return node->has_port() ? std::string(text) : fmt::format("{}:{}", text, kDefaultPort);
}

Result<Url> parse_url(std::string_view text) {
  if (text.contains('@')) {
    return invalid("a cql:// URL holds no credentials: set --cql-user and --cql-password");
  }
  if (!text.starts_with(kUrlScheme)) {
    return invalid("{} is not of the form {}", quote(text), kUrlForm);
  }

  const auto [location, parameters] = cut_at(text.substr(kUrlScheme.size()), '?');
  const auto [nodes, keyspace] = cut_at(location, '/');
  LEVEE_TRY(check_keyspace(keyspace));

  Url url = {.keyspace = std::string(keyspace)};
  for (const auto node : absl::StrSplit(std::string(nodes), ',')) {
    url.nodes.push_back(LEVEE_TRY(parse_node({node.data(), node.size()})));
  }

  for (const auto parameter : absl::StrSplit(std::string(parameters), '&', absl::SkipEmpty())) {
    const auto [name, value] = cut_at({parameter.data(), parameter.size()}, '=');
    if (name == "replication") {
      url.replication = LEVEE_TRY(parse_replication(value));
    } else if (name == "bucket") {
      url.bucket_width = LEVEE_TRY(messages::parse_bucket_width("bucket", value));
    } else if (name == "commitlog_sync") {
      if (value != "periodic") {
        return invalid("commitlog_sync in a URL can only be periodic, got {}", quote(value));
      }
      url.accepts_periodic_sync = true;
    } else {
      return invalid("unknown parameter {} in {}", quote(name), kUrlForm);
    }
  }
  return url;
}

Flags ConnectOptions::flags() {
  return {
      setting(flag_prefix + "-datacenter", &datacenter,
              "The local datacenter, if the cluster has several"),
      setting(flag_prefix + "-user", &user, "The role to log in to the cluster as"),
      setting(flag_prefix + "-password", &password, "That role's password"),
      setting(flag_prefix + "-tls", &tls, "Encrypt, trusting the system's certificate authorities"),
      setting(flag_prefix + "-tls-ca", &tls_ca_file,
              "Encrypt, trusting the authorities in this PEM file"),
      setting(flag_prefix + "-tls-cert", &tls_certificate_file,
              "A PEM file with a client certificate"),
      setting(flag_prefix + "-tls-key", &tls_key_file, "A PEM file with that certificate's key"),
      setting(flag_prefix + "-timeout-ms", &timeout_ms, "How long one statement may take"),
  };
}

Result<> ConnectOptions::check() const {
  if (user.empty() != password.empty()) {
    return invalid("{0}-user and {0}-password must be set together", flag_prefix);
  }
  if (tls_certificate_file.empty() != tls_key_file.empty()) {
    return invalid("{0}-tls-cert and {0}-tls-key must be set together", flag_prefix);
  }

  for (const std::string& text :
       {user, password, tls_ca_file, tls_certificate_file, tls_key_file}) {
    if (!is_utf8(text)) {
      return invalid("the {}-* settings must be UTF-8", flag_prefix);
    }
  }
  return check_range(flag_prefix + "-timeout-ms", timeout_ms, 1, kMaxTimeoutMs);
}

}  // namespace levee::cql
