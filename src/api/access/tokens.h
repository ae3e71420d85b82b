#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wire/schema.h"

namespace levee::api {

// The name by which users know a scope, such as "read".
std::string scope_name(v1::Scope scope);

// What one token may do. `admin` includes the others, and `read` includes `metrics`.
class ScopeSet {
 public:
  void add(v1::Scope scope) { granted_.set(scope); }
  bool allows(v1::Scope scope) const;

 private:
  std::bitset<v1::Scope_ARRAYSIZE> granted_;
};

// The bearer tokens that a server accepts. No error message contains any part of a token.
class Tokens {
 public:
  // Adds the entries in `text`: each SCOPE[,SCOPE...]:TOKEN, with white space between them. A word
  // that starts with # begins a comment. `source` names the text in an error.
  Result<> add(std::string_view source, std::string_view text);

  bool empty() const { return entries_.empty(); }

  // Returns nothing for an unknown token. The time taken doesn't depend on how much of a token is
  // right.
  std::optional<ScopeSet> scopes_of(std::string_view token) const;

  std::optional<std::string> first_admin_token() const;

 private:
  struct Entry {
    std::string token;
    ScopeSet scopes;
  };

  Result<> add_entry(std::string_view text);

  std::vector<Entry> entries_;
};

}  // namespace levee::api
