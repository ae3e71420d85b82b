#include "api/access/tokens.h"

#include <absl/strings/str_split.h>
#include <openssl/crypto.h>

#include "client/credentials.h"

namespace levee::api {
namespace {

using Words = std::vector<std::string>;

}  // namespace

Result<v1::Scope> parse_scope(std::string_view name) {
  for (int number = v1::SCOPE_READ; number <= v1::Scope_MAX; ++number) {
    if (const auto scope = static_cast<v1::Scope>(number); scope_name(scope) == name) {
      return scope;
    }
  }
  return invalid("each scope must be read, write, enqueue, work, metrics or admin");
}

std::string scope_name(v1::Scope scope) {
  return wire::json_name(*v1::Scope_descriptor()->FindValueByNumber(scope));
}

bool ScopeSet::allows(v1::Scope scope) const {
  return granted_[scope] || granted_[v1::SCOPE_ADMIN] ||
         (scope == v1::SCOPE_METRICS && granted_[v1::SCOPE_READ]);
}

bool ScopeSet::includes(const ScopeSet& other) const {
  for (int scope = v1::SCOPE_READ; scope <= v1::Scope_MAX; ++scope) {
    if (other.granted_[scope] && !allows(static_cast<v1::Scope>(scope))) {
      return false;
    }
  }
  return true;
}

Result<> Tokens::add(std::string_view source, std::string_view text) {
  const Words lines = absl::StrSplit(std::string(text), '\n');

  for (std::size_t index = 0; index < lines.size(); ++index) {
    const Words words = absl::StrSplit(lines[index], absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    for (const std::string& word : words) {
      if (word.starts_with('#')) {
        break;
      }
      if (const Result<> added = add_entry(word); !added) {
        const std::string line = lines.size() > 1 ? fmt::format(":{}", index + 1) : "";
        return invalid("{}{}: {}", source, line, added.error().message);
      }
    }
  }
  return {};
}

Result<> Tokens::add_entry(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    return invalid("an entry must be SCOPES:TOKEN, as in read,write:TOKEN");
  }

  Entry entry{.token = std::string(text.substr(colon + 1))};
  for (const std::string& name : Words(absl::StrSplit(std::string(text.substr(0, colon)), ','))) {
    entry.scopes.add(LEVEE_TRY(parse_scope(name)));
  }

  LEVEE_TRY(client::check_token("a token", entry.token));
  if (find(entry.token)) {
    return invalid("a token is listed twice: give it all its scopes in one entry");
  }
  entries_.push_back(std::move(entry));
  return {};
}

std::optional<Caller> Tokens::find(std::string_view token) const {
  std::optional<Caller> found;
  for (const Entry& entry : entries_) {
    if (entry.token.size() == token.size() &&
        CRYPTO_memcmp(entry.token.data(), token.data(), token.size()) == 0) {
      found = Caller{entry.scopes, {.revoked = entry.revoked.get_token()}};
    }
  }
  return found;
}

std::optional<std::string> Tokens::first_admin_token() const {
  const auto found = std::ranges::find_if(
      entries_, [](const Entry& entry) { return entry.scopes.allows(v1::SCOPE_ADMIN); });
  return found == entries_.end() ? std::nullopt : std::optional(found->token);
}

std::vector<std::stop_source> Tokens::succeed(const Tokens& old) {
  std::vector<std::stop_source> gone;
  for (const Entry& entry : old.entries_) {
    const auto kept = std::ranges::find(entries_, entry.token, &Entry::token);
    if (kept != entries_.end() && kept->scopes.includes(entry.scopes)) {
      kept->revoked = entry.revoked;
    } else {
      gone.push_back(entry.revoked);
    }
  }
  return gone;
}

}  // namespace levee::api
