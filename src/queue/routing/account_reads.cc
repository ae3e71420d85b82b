#include "queue/routing/account_reads.h"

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
  const auto locate = [&](kv::Reader& directory) -> Result<Page<LocatedAccount>> {
    Page<Account> located = LEVEE_TRY(locate_accounts(directory, query));
    Page<LocatedAccount> described{.cursor = std::move(located.cursor)};
    for (Account& account : located.items) {
      described.items.push_back(
          describe_if_here(directory, std::move(account), router.tiers().clock().now()));
    }
    return described;
  };
  Page<LocatedAccount> found =
      LEVEE_CO_TRY(co_await read_from<Page<LocatedAccount>>(router.tiers().default_tier(), locate));

  Page<Account> page{.cursor = std::move(found.cursor)};
  for (LocatedAccount& each : found.items) {
    if (!each.is_described) {
      LEVEE_CO_TRY(co_await describe_elsewhere(router, each.account));
    }
    if (!query.only_with_dead_jobs || each.account.counts.dead > 0) {
      page.items.push_back(std::move(each.account));
    }
  }
  co_return page;
}

}  // namespace levee::queue
