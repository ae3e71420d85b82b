#include "api/access/signing_keys.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "server/config/settings.h"

namespace levee::cli {
namespace {

constexpr std::int64_t kMaxTokenSeconds = 10LL * 366 * 24 * 3600;

// An empty name is most likely a variable that isn't set, and must not give an unconfined token.
Result<std::string> confining_name(std::string_view flag, const std::optional<std::string>& name) {
  if (name) {
    LEVEE_TRY(check_name(flag, *name));
  }
  return name.value_or("");
}

struct TokenOptions {
  Flags flags() {
    return {
        setting("--signing-keys", &keys_file, "The server's file of keys. The first one signs"),
        required("--scope", &scopes, "What the token allows, with commas: read,write"),
        {"--account", &account, "Confine it to this account's channels and jobs"},
        {"--user", &user, "Confine it to this end user, and the channels that they are in"},
        {"--expires-in", &seconds, "How long it lasts, in seconds"},
    };
  }

  Result<> run() const {
    if (!keys_file) {
      return invalid("--signing-keys is required");
    }
    LEVEE_TRY(check_range("--expires-in", seconds, 1, kMaxTokenSeconds));

    api::Claims claims{.expires_at = SystemClock().now() + std::chrono::seconds(seconds)};
    claims.account = LEVEE_TRY(confining_name("--account", account));
    claims.user = LEVEE_TRY(confining_name("--user", user));
    for (const std::string& name : server::split_lists(scopes)) {
      claims.scopes.push_back(LEVEE_TRY(api::parse_scope(name)));
    }
    if (claims.scopes.empty()) {
      return invalid("--scope must name at least one scope");
    }

    fmt::print("{}\n", LEVEE_TRY(api::SigningKeys::load(*keys_file)).sign(claims));
    return {};
  }

  std::optional<std::string> keys_file;
  std::vector<std::string> scopes;
  std::optional<std::string> account;
  std::optional<std::string> user;
  std::int64_t seconds = 3600;
};

}  // namespace

Command token_command() {
  return make_command<TokenOptions>("token", "Sign a token for one account or end user");
}

}  // namespace levee::cli
