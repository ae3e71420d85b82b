#include "queue/routing/account_reads.h"

#include <absl/strings/numbers.h>

#include "base/text.h"

namespace levee::queue {
namespace {

// An account that the directory has located, and described if it is in the directory's database.
struct LocatedAccount {
  Account account;
  bool is_described = false;
};

LocatedAccount describe_if_here(kv::Reader& directory, Account account, Time now) {
  try {
    const bool is_here = serves(directory, account.id, /*has_directory=*/true);
    if (is_here) {
      describe_account(directory, account, now);
    }
    return {std::move(account), is_here};
  } catch (const kv::Damage&) {
    return {std::move(account)};  // Reading it through the router has it repaired.
  }
}

Task<Result<>> describe_elsewhere(AccountRouter& router, Account& account) {
  return read_for<void>(router, account.id, [&router, &account](kv::Reader& reader) {
    describe_account(reader, account, router.tiers().clock().now());
    return Result<>();
  });
}

// Describes the accounts that the tier serves, and returns the others.
std::vector<Account*> describe_in_tier(const CommitLoop& tier, kv::Reader& reader,
                                       const std::vector<Account*>& accounts, Time now) {
  const Readahead readahead = tier.kv().is_shared() ? Readahead::kOn : Readahead::kOff;
  try {
    return describe_accounts(reader, accounts, now, readahead);
  } catch (const kv::Damage&) {
    return accounts;  // Reading them through the router has the damaged one repaired.
  }
}

// Describes accounts with one read for each of their tiers. Returns those that the router must
// find, because they are moving or under repair.
Task<Result<std::vector<Account*>>> describe_by_tier(Tiers& tiers, std::vector<Account>& accounts) {
  std::vector<Account*> remaining;
  std::map<CommitLoop*, std::vector<Account*>> by_tier;
  for (Account& account : accounts) {
    const Result<CommitLoop*> tier = tiers.find(account.tier);
    (tier && !account.moving_to ? by_tier[*tier] : remaining).push_back(&account);
  }

  for (CommitLoop& tier : tiers.all()) {
    if (by_tier.contains(&tier)) {
      const auto describe = [&](kv::Reader& reader) {
        return describe_in_tier(tier, reader, by_tier.at(&tier), tiers.clock().now());
      };
      const auto others = LEVEE_CO_TRY(co_await read_from<std::vector<Account*>>(tier, describe));
      remaining.insert(remaining.end(), others.begin(), others.end());
    }
  }
  co_return remaining;
}

// Describes a page of located accounts, and removes those that the query doesn't want.
Task<Result<>> describe_and_filter(AccountRouter& router, std::vector<Account>& accounts,
                                   const AccountQuery& query) {
  const auto remaining = LEVEE_CO_TRY(co_await describe_by_tier(router.tiers(), accounts));
  for (Account* const account : remaining) {
    LEVEE_CO_TRY(co_await describe_elsewhere(router, *account));
  }

  std::erase_if(accounts, [&](const Account& account) { return !query.matches(account); });
  co_return Result<>();
}

Result<Page<Account>> page_of_ranking(const Backlogs& ranking, const AccountQuery& query) {
  std::size_t rank = 0;
  if (!query.page.cursor.empty() && !absl::SimpleAtoi(query.page.cursor, &rank)) {
    return invalid("cursor must come from the page before, got {}", quote(query.page.cursor));
  }

  Page<Account> page;
  for (; rank < ranking.largest.size(); ++rank) {
    const Account& account = ranking.largest[rank].account;
    if (!query.matches(account)) {
      continue;
    }
    if (std::ssize(page.items) == query.page.limit) {
      page.cursor = std::to_string(rank);
      break;
    }
    page.items.push_back(account);
  }
  return page;
}

}  // namespace

Task<Result<Account>> read_account(AccountRouter& router, std::string id) {
  LEVEE_CO_TRY(check_name("account", id));

  Tiers& tiers = router.tiers();
  LocatedAccount found = LEVEE_CO_TRY(
      co_await read_from<LocatedAccount>(tiers.default_tier(), [&](kv::Reader& reader) {
        return describe_if_here(reader, locate_account(reader, id, tiers.options().shard_capacity),
                                tiers.clock().now());
      }));

  if (!found.is_described) {
    LEVEE_CO_TRY(co_await describe_elsewhere(router, found.account));
  }
  co_return std::move(found.account);
}

Task<Result<Page<Account>>> read_accounts(AccountRouter& router, AccountQuery query) {
  LEVEE_CO_TRY(check(query));

  const auto locate = [&](kv::Reader& directory) { return locate_accounts(directory, query); };
  Page<Account> page =
      LEVEE_CO_TRY(co_await read_from<Page<Account>>(router.tiers().default_tier(), locate));

  LEVEE_CO_TRY(co_await describe_and_filter(router, page.items, query));
  co_return page;
}

Task<Result<Page<Account>>> read_ranked_accounts(AccountRouter& router, const Backlogs& ranking,
                                                 const AccountQuery& query) {
  Page<Account> page = LEVEE_CO_TRY(page_of_ranking(ranking, query));

  std::ranges::sort(page.items, {}, &Account::id);
  LEVEE_CO_TRY(co_await describe_and_filter(router, page.items, query));
  std::ranges::sort(page.items, has_larger_backlog);
  co_return page;
}

}  // namespace levee::queue
