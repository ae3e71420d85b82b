#include "queue/routing/backlog_survey.h"

#include "base/offload.h"
#include "queue/routing/account_reads.h"

namespace levee::queue {
namespace {

constexpr Duration kWaitForFreshCount = std::chrono::milliseconds(500);
constexpr Duration kBaselineSpacing = Backlogs::kTrendSpan / 3;

// After nobody has asked for this long, the earlier counts say nothing about the present.
constexpr Duration kCountsExpireAfter = std::chrono::minutes(1);

std::size_t bytes_of(const Backlogs& backlogs) {
  return backlogs.largest.size() * sizeof(Backlog);
}

}  // namespace

Task<Result<std::shared_ptr<const Backlogs>>> BacklogSurvey::latest() {
  Clock& clock = router_.tiers().clock();

  // The time is negative if the clock has stepped back.
  const Duration paused_for = clock.now() - paused_from_;
  if (!is_counting_ && (paused_for >= pause_ || paused_for < Duration(0))) {
    if (paused_for > pause_ + kCountsExpireAfter || paused_for < Duration(0)) {
      latest_ = nullptr;
      baselines_.clear();
    }
    is_counting_ = true;
    router_.tiers().spawn(count_and_publish());
  }

  if (is_counting_ && latest_ && *latest_ != nullptr) {
    co_await counted_.wait_for(clock, kWaitForFreshCount);
  } else if (is_counting_) {
    co_await counted_.wait();
  }
  co_return latest_;
}

Task<> BacklogSurvey::count_and_publish() {
  co_await yield();  // The caller must be waiting by the time that this ends.

  Result<Backlogs> counted = co_await count();
  if (counted) {
    const std::shared_ptr<const Backlogs> baseline = baseline_at(counted->counted_at);
    const auto backlogs = co_await offload(bytes_of(*counted), [&] {
      counted->rank();
      counted->compare_with(baseline ? *baseline : *counted);
      return std::make_shared<const Backlogs>(std::move(*counted));
    });

    if (!baseline || backlogs->counted_at - baselines_.back()->counted_at >= kBaselineSpacing) {
      baselines_.push_back(backlogs);
    }
    latest_ = backlogs;
  } else {
    latest_ = Failure(counted.error());
  }

  paused_from_ = router_.tiers().clock().now();
  is_counting_ = false;
  counted_.notify_all();
}

Task<Result<Backlogs>> BacklogSurvey::count() {
  Backlogs backlogs{.counted_at = router_.tiers().clock().now()};
  AccountQuery query{.page = {.limit = kMaxBatch}};
  pause_ = Duration(0);

  do {
    if (router_.tiers().stop_token().stop_requested()) {
      co_return fail(Code::kUnavailable, "the server is stopping");
    }

    Page<Account> page = LEVEE_CO_TRY(co_await read_accounts(router_, query));
    pause_ += std::ssize(page.items) * kPausePerAccount;
    query.page.cursor = std::move(page.cursor);

    co_await offload(bytes_of(backlogs), [&] {
      for (Account& account : page.items) {
        backlogs.add(std::move(account));
      }
    });
  } while (!query.page.cursor.empty());
  co_return backlogs;
}

// The latest count that is a whole span old, or else the oldest. Null if there is none.
std::shared_ptr<const Backlogs> BacklogSurvey::baseline_at(Time now) {
  while (baselines_.size() > 1 && now - baselines_[1]->counted_at >= Backlogs::kTrendSpan) {
    baselines_.pop_front();
  }
  return baselines_.empty() ? nullptr : baselines_.front();
}

}  // namespace levee::queue
