#pragma once

#include <bitset>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "api/principal.h"
#include "wire/schema.h"

namespace levee::api {

// The name by which users know a scope, such as "read".
std::string scope_name(v1::Scope scope);
Result<v1::Scope> parse_scope(std::string_view name);

// What one token may do. `admin` includes the others, and `read` includes `metrics`.
class ScopeSet {
 public:
  void add(v1::Scope scope) { granted_.set(scope); }
  bool allows(v1::Scope scope) const;
  bool includes(const ScopeSet& other) const;

 private:
  std::bitset<v1::Scope_ARRAYSIZE> granted_;
};

// What a token says of whoever presents it.
struct Caller {
  ScopeSet scopes;
  Principal principal;
};

// The plain bearer tokens that a server accepts. No error message contains any part of a token.
class Tokens {
 public:
  // Adds the entries in `text`: each SCOPE[,SCOPE...]:TOKEN, with white space between them. A word
  // that starts with # begins a comment. `source` names the text in an error.
  Result<> add(std::string_view source, std::string_view text);

  bool empty() const { return entries_.empty(); }

  // Returns nothing for an unknown token. The time taken doesn't depend on how much of a token is
  // right.
  std::optional<Caller> find(std::string_view token) const;

  std::optional<std::string> first_admin_token() const;

  // Call it on the tokens that replace `old`, before they are used. Returns the sources of
  // `Principal::revoked` for those of `old` that are gone, or have lost a scope.
  std::vector<std::stop_source> succeed(const Tokens& old);

 private:
  struct Entry {
    std::string token;
    ScopeSet scopes;
    std::stop_source revoked;
  };

  Result<> add_entry(std::string_view text);

  std::vector<Entry> entries_;
};

}  // namespace levee::api
