#include "queue/shard.h"

#include <spdlog/spdlog.h>

#include "base/bytes.h"
#include "base/loop.h"
#include "queue/keys.h"
#include "queue/lifecycle.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxWaitingSteps = 50'000;
constexpr std::size_t kPointersPerRead = 10'000;
constexpr std::size_t kWaitersPerCall = 16;

// A round takes no further step once it has done this much, which keeps it a few milliseconds long.
constexpr std::size_t kRoundFootprint = 256 << 10;

// The longest sleep, and the pause after the engine has failed.
constexpr Duration kPulse = 1s;

// How far in the past another server's timer can appear: a slow commit, and a slow clock.
constexpr Duration kSharedTimerLag = 10s;

constexpr std::array kEventNames = {
    std::pair{&Events::enqueued, "enqueued"},   std::pair{&Events::leased, "leased"},
    std::pair{&Events::completed, "completed"}, std::pair{&Events::failed, "failed"},
    std::pair{&Events::expired, "expired"},     std::pair{&Events::released, "released"},
    std::pair{&Events::died, "died"},           std::pair{&Events::cancelled, "cancelled"},
    std::pair{&Events::redriven, "redriven"},
};

}  // namespace

Shard::Shard(ShardId id, Kv& kv, Clock& clock, Metrics& metrics, std::uint64_t seed)
    : id_(id),
      kv_(kv),
      clock_(clock),
      random_(seed),
      rounds_(metrics.counter("levee_queue_transactions_total", "Transactions of the job queue")) {
  for (const auto& [event, name] : kEventNames) {
    Counter& counter = metrics.counter("levee_jobs_total", "Jobs, by event", {{"event", name}});
    event_counters_.push_back({event, &counter});
  }
}

Task<> Shard::run(std::stop_token stop) {
  std::vector<Task<>> tasks;
  tasks.push_back(run_rounds(stop));
  tasks.push_back(follow_bell(stop));
  co_await run_all(std::move(tasks));
}

Task<Result<>> Shard::submit(Step step) {
  if (has_stopped_) {
    co_return fail(Code::kUnavailable, "the queue is shutting down");
  }
  if (inbox_.size() >= kMaxWaitingSteps) {
    co_return fail(Code::kResourceExhausted, "the queue has {} requests waiting", inbox_.size());
  }

  Result<> result;
  co_await suspend([&](Callback resume) {
    inbox_.push_back({std::move(step), &result, std::move(resume)});
    activity_.notify_one();
  });
  co_return result;
}

Task<bool> Shard::wait_for_work(const Scanner::Selection& fleet, Duration timeout,
                                std::stop_token stop) {
  if (has_stopped_) {
    co_return false;
  }

  // Work may have come since the caller last looked.
  activity_.notify_one();
  const bool was_called = co_await waiters_[fleet].wait_for(clock_, timeout, std::move(stop));
  co_return was_called && !has_stopped_;
}

void Shard::rescan() {
  needs_rescan_ = true;
  activity_.notify_one();
}

Task<> Shard::run_rounds(std::stop_token stop) {
  const auto has_steps = [this] { return !inbox_.empty() || !admitted_.empty(); };

  while (!stop.stop_requested() || has_steps()) {
    if (const Result<> read = co_await read_pointers(); !read) {
      std::ranges::move(std::exchange(inbox_, {}), std::back_inserter(admitted_));
      answer(admitted_.size(), read);
      co_await activity_.wait_for(clock_, kPulse, stop);
      continue;
    }

    const Time now = clock_.now();
    const Time next_wake = std::min(scanner_.advance(now), next_sweep_);
    call_waiters(now);
    scanner_.tidy(now);

    if (has_steps() || next_sweep_ <= now) {
      co_await run_round();
    } else if (!needs_rescan_) {
      co_await activity_.wait_for(clock_, std::min(next_wake - now, kPulse), stop);
    }
  }

  has_stopped_ = true;
  for (auto& [fleet, waiters] : waiters_) {
    waiters.notify_all();
  }
}

Task<> Shard::follow_bell(std::stop_token stop) {
  const std::string bell = keys::bell(id_);

  while (!stop.stop_requested()) {
    Value seen;
    if (!co_await kv_.read([&](Reader& reader) { seen = reader.get(bell); })) {
      co_await clock_.sleep(kPulse, stop);
      continue;
    }

    rescan();
    co_await kv_.watch(bell, seen, stop);
  }
}

Task<Result<>> Shard::read_pointers() {
  if (!std::exchange(needs_rescan_, false)) {
    co_return Result<>();
  }

  KeyRange unread = KeyRange::starting_with(keys::pointers(id_));
  std::vector<Row> rows;
  do {
    const Result<> read = co_await kv_.read([&](Reader& reader) {
      rows = reader.scan(unread, kPointersPerRead, Isolation::kSnapshot);
    });
    if (!read) {
      needs_rescan_ = true;
      co_return read;
    }

    const Time now = clock_.now();
    for (const Row& row : rows) {
      const keys::Pointer pointer = keys::pointer_of(row.key);
      scanner_.expect(pointer.path, pointer.due, now);
      unread.begin = key_after(row.key);
    }
  } while (rows.size() == kPointersPerRead);

  scanner_.unpark_all(clock_.now());
  co_return Result<>();
}

Task<> Shard::run_round() {
  std::ranges::move(inbox_, std::back_inserter(admitted_));
  inbox_.clear();

  std::size_t taken = admitted_.size();
  std::optional<Sweep> sweep;
  Time earliest_timer = kNever;
  Events events;

  const Result<> result = co_await kv_.transact([&](Transaction& transaction) {
    const Time now = clock_.now();
    scanner_.roll_back(now);
    scanner_.advance(now);
    Books books(transaction, id_, scanner_, random_, now);

    const Duration lag = kv_.is_shared() ? kSharedTimerLag : 0s;
    sweep =
        next_sweep_ <= now ? std::optional(sweep_timers(books, swept_until_ - lag)) : std::nullopt;

    for (taken = 0; taken < admitted_.size();) {
      admitted_[taken++].step(books);
      if (transaction.footprint() >= kRoundFootprint) {
        break;
      }
    }

    books.save();
    earliest_timer = books.timers().earliest_set();
    events = books.events();
  });

  if (result) {
    scanner_.commit();
    rounds_.Increment();
    for (const auto& [event, counter] : event_counters_) {
      counter->Increment(events.*event);
    }
  } else {
    spdlog::warn("a transaction of the queue failed: {}", result.error().message);
    scanner_.roll_back(clock_.now());
    sweep = Sweep{.done_until = swept_until_, .next_at = clock_.now() + kPulse};
  }

  // A commit that failed may have landed, so its timers count as well.
  swept_until_ = std::min(sweep ? sweep->done_until : swept_until_, earliest_timer);
  next_sweep_ = std::min(sweep ? sweep->next_at : next_sweep_, earliest_timer);
  answer(taken, result);
}

void Shard::call_waiters(Time now) {
  std::erase_if(waiters_, [](const auto& entry) { return entry.second.waiting() == 0; });

  for (auto& [selection, waiters] : waiters_) {
    const Fleet* const fleet = scanner_.fleet(selection, now);
    if (fleet == nullptr || fleet->has_work()) {
      for (std::size_t called = 0; called < kWaitersPerCall; ++called) {
        waiters.notify_one();
      }
    }
  }
}

void Shard::answer(std::size_t count, const Result<>& result) {
  for (; count > 0; --count) {
    *admitted_.front().result = result;
    admitted_.front().resume();
    admitted_.pop_front();
  }
}

}  // namespace levee::queue
