#include "search/reach.h"

#include <algorithm>
#include <utility>

#include "base/run_bounded.h"
#include "base/tenant.h"
#include "base/text.h"

namespace levee::search {
namespace {

constexpr std::size_t kConcurrentMembershipReads = 16;

Task<Result<>> keep_if_member(messages::Service& messages, std::string_view user,
                              std::string_view channel, std::vector<std::string>& kept) {
  if (LEVEE_CO_TRY(co_await messages.has_membership(user, channel))) {
    kept.emplace_back(channel);
  }
  co_return Result<>();
}

// It reads only the named memberships, so it works however many channels the user has.
Task<Result<std::vector<std::string>>> user_channels_among(messages::Service& messages,
                                                           std::span<const std::string> channels,
                                                           std::string_view user,
                                                           std::string_view account) {
  std::vector<std::string> kept;
  std::vector<Task<Result<>>> reads;
  for (const std::string& channel : channels) {
    if (account.empty() || account_of(channel) == account) {
      reads.push_back(keep_if_member(messages, user, channel, kept));
    }
  }
  LEVEE_CO_TRY(co_await run_bounded(std::move(reads), kConcurrentMembershipReads));
  co_return kept;
}

Task<Result<std::vector<std::string>>> all_user_channels(messages::Service& messages,
                                                         std::string_view user,
                                                         std::string_view account) {
  auto states = LEVEE_CO_TRY(co_await messages.memberships(user, account, messages::kAfterAll));

  std::vector<std::string> channels;
  channels.reserve(states.size());
  for (messages::MemberState& state : states) {
    channels.push_back(std::move(state.channel));
  }
  co_return channels;
}

std::vector<AccountReach> group_by_account(std::vector<std::string> channels) {
  std::ranges::sort(channels, {}, [](std::string_view channel) {
    return std::pair(account_of(channel), channel);
  });
  channels.erase(std::ranges::unique(channels).begin(), channels.end());

  std::vector<AccountReach> accounts;
  for (std::string& channel : channels) {
    if (accounts.empty() || accounts.back().account != account_of(channel)) {
      accounts.push_back({.account = std::string(account_of(channel))});
    }
    accounts.back().channels.push_back(std::move(channel));
  }
  return accounts;
}

}  // namespace

Task<Result<std::vector<AccountReach>>> resolve_reach(messages::Service& messages,
                                                      std::span<const std::string> channels,
                                                      std::string_view user,
                                                      std::string_view account) {
  if (user.empty() && !channels.empty()) {
    co_return group_by_account({channels.begin(), channels.end()});
  }
  if (user.empty() && account.empty()) {
    co_return invalid("a search needs a channel, an account or a user");
  }
  if (user.empty()) {
    co_return std::vector{AccountReach{.account = std::string(account)}};
  }

  auto read = channels.empty() ? all_user_channels(messages, user, account)
                               : user_channels_among(messages, channels, user, account);
  std::vector<AccountReach> accounts = group_by_account(LEVEE_CO_TRY(co_await std::move(read)));
  if (accounts.size() > kMaxAccounts) {
    co_return fail(Code::kFailedPrecondition,
                   "user {} has channels in {} accounts, and a search spans at most {}: name an "
                   "account or channels",
                   quote(user), accounts.size(), kMaxAccounts);
  }
  co_return accounts;
}

}  // namespace levee::search
