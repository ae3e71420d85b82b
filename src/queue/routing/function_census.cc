#include "queue/routing/function_census.h"

#include <absl/strings/escaping.h>

#include "base/text.h"

namespace levee::queue {
namespace {

// The count that callers share keeps this many functions. A page beyond them is counted by itself.
constexpr std::size_t kSharedCountCapacity = 10'000;

// After a quicker count, the next caller gets a new one, and so sees all its own changes.
constexpr Duration kSlowCount = std::chrono::seconds(1);
constexpr int kLifetimePerCountTime = 10;

// The counts have room for one function more than the page, at which the next page begins.
Page<FunctionSummary> to_function_page(const FunctionCounts& counts, Time now) {
  Page<FunctionSummary> page;
  for (const auto& [function, entry] : counts.entries()) {
    if (page.items.size() + 1 == counts.capacity()) {
      page.cursor = absl::WebSafeBase64Escape(function);
      break;
    }

    const Time ready_since = entry.counts.ready > 0 ? std::min(entry.ready_since, now) : now;
    page.items.push_back({function, entry.counts, now - ready_since, entry.paused});
  }
  return page;
}

}  // namespace

Task<Result<Page<FunctionSummary>>> FunctionCensus::page(FunctionQuery query) {
  FunctionCounts counts(LEVEE_CO_TRY(start_of_page(query.page)), query.page.limit + 1);
  Tiers& tiers = router_.tiers();

  if (query.account.empty()) {
    counts = LEVEE_CO_TRY(co_await run_on(tiers.home(), count_with_defaults(counts)));
  } else {
    counts = LEVEE_CO_TRY(co_await count_account(query.account, counts));
  }
  co_return to_function_page(counts, tiers.clock().now());
}

Task<Result<FunctionCounts>> FunctionCensus::count_account(const std::string& account,
                                                           FunctionCounts wanted) {
  LEVEE_CO_TRY(check_name("account", account));
  co_return co_await read_for<FunctionCounts>(router_, account, [&](kv::Reader& reader) {
    FunctionCounts counts = wanted;
    count_account_functions(reader, account, router_.tiers().clock().now(), counts);
    return counts;
  });
}

// The defaults are read each time, so that a pause shows at once.
Task<Result<FunctionCounts>> FunctionCensus::count_with_defaults(FunctionCounts wanted) {
  co_await refresh();
  if (!latest_) {
    co_return Failure(latest_.error());
  }

  if (std::optional<FunctionCounts> part = latest_->part(wanted.first(), wanted.capacity())) {
    wanted = std::move(*part);
  } else {
    const Semaphore::Permit permit = co_await counting_.acquire();
    wanted = LEVEE_CO_TRY(co_await count_all_accounts(wanted));
  }

  co_return co_await read_from<FunctionCounts>(router_.tiers().default_tier(),
                                               [&](kv::Reader& reader) {
                                                 FunctionCounts counts = wanted;
                                                 add_functions_with_defaults(reader, counts);
                                                 return counts;
                                               });
}

// Makes `latest_` a count that began after this call, unless it is a slow one that still lasts.
Task<> FunctionCensus::refresh() {
  Clock& clock = router_.tiers().clock();
  const std::int64_t earlier_counts = counts_begun_;

  const Semaphore::Permit permit = co_await counting_.acquire();
  const Time began_at = clock.now();
  if (latest_number_ > earlier_counts || std::chrono::abs(began_at - counted_at_) < lifetime_) {
    co_return;
  }

  ++counts_begun_;
  latest_ = co_await count_all_accounts(FunctionCounts("", kSharedCountCapacity));
  latest_number_ = counts_begun_;
  counted_at_ = clock.now();

  const Duration taken = counted_at_ - began_at;
  lifetime_ = latest_ && taken >= kSlowCount ? kLifetimePerCountTime * taken : Duration(0);
}

Task<Result<FunctionCounts>> FunctionCensus::count_all_accounts(FunctionCounts wanted) {
  Tiers& tiers = router_.tiers();

  for (CommitLoop& tier : tiers.all()) {
    const Readahead readahead = tier.kv().is_shared() ? Readahead::kOn : Readahead::kOff;
    for (std::optional<std::string> next = ""; next;) {
      if (tiers.stop_token().stop_requested()) {
        co_return fail(Code::kUnavailable, "the queue is shutting down");
      }

      const std::string first = *next;
      FunctionCounts part;
      LEVEE_CO_TRY(co_await tier.kv().read([&](kv::Reader& reader) {
        part = wanted.empty_copy();
        next = count_some_functions(reader, first, tiers.clock().now(), readahead, part);
      }));
      wanted.add(part);
    }
  }
  co_return wanted;
}

}  // namespace levee::queue
