#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "messages/service.h"

namespace levee::search {

// Each account costs a query of the index, and is indexed from then on.
inline constexpr std::size_t kMaxAccounts = 100;

// Where a search looks within one account.
struct AccountReach {
  std::string account;
  std::vector<std::string> channels;  // Distinct. None means all of the account's.
};

// Applies the rules of Request to its members of these names. A user who is in none of the channels
// reaches nothing. Fails with kFailedPrecondition beyond kMaxAccounts or kMaxUserChannels.
Task<Result<std::vector<AccountReach>>> resolve_reach(messages::Service& messages,
                                                      std::span<const std::string> channels,
                                                      std::string_view user,
                                                      std::string_view account);

}  // namespace levee::search
