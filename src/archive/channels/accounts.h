#pragma once

#include <string>
#include <string_view>

#include "base/tenant.h"
#include "base/text.h"

namespace levee::archive {

// Prefixes `name` with the account, unless that is empty.
inline std::string in_account(std::string_view account, std::string_view name) {
  return account.empty() ? std::string(name) : fmt::format("{}/{}", account, name);
}

// The same, unless the name starts with the account already, as in that account's own export.
inline std::string moved_to_account(std::string_view account, std::string_view name) {
  const bool is_there = name.empty() || (name.contains('/') && account_of(name) == account);
  return in_account(is_there ? "" : account, name);
}

inline Result<> check_account_flag(std::string_view account) {
  LEVEE_TRY(check_name("--account", account));
  if (account.contains('/')) {
    return invalid("--account must not contain a slash, got {}", quote(account));
  }
  return {};
}

}  // namespace levee::archive
