#include "queue/commit/commit_loop.h"

#include <spdlog/spdlog.h>

#include "base/loop.h"
#include "base/text.h"
#include "queue/directory/identity.h"
#include "queue/operations/lifecycle.h"
#include "queue/repair/repair.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxWaitingSteps = 50'000;
constexpr std::size_t kPointersPerRead = 10'000;
constexpr std::size_t kWaitersPerCall = 16;
constexpr std::size_t kOwnStampsKept = 128;

// A round takes no further step once it has done this much, which keeps it a few milliseconds long.
constexpr std::size_t kRoundFootprint = 256 << 10;

// How much of the enqueues is lined up for a round: enough to fill it, and little to wait behind.
constexpr std::size_t kAdmittedBytes = 2 * kRoundFootprint;
constexpr std::size_t kEverything = std::numeric_limits<std::size_t>::max();

// The longest sleep, and the pause after the engine has failed.
constexpr Duration kPulse = 1s;

// How far in the past another server's timer can appear: a slow commit, and a slow clock.
constexpr Duration kSharedTimerLag = 10s;

constexpr std::array kEventNames = {
    std::pair{&Events::enqueued, "enqueued"},   std::pair{&Events::leased, "leased"},
    std::pair{&Events::completed, "completed"}, std::pair{&Events::failed, "failed"},
    std::pair{&Events::expired, "expired"},     std::pair{&Events::released, "released"},
    std::pair{&Events::died, "died"},           std::pair{&Events::cancelled, "cancelled"},
    std::pair{&Events::redriven, "redriven"},   std::pair{&Events::set_aside, "set_aside"},
};

struct PointerPage {
  std::uint64_t queue_id = 0;
  std::set<std::string> pools;
  std::vector<Hint> hints;
  std::optional<std::string> next;
};

PointerPage read_pointer_page(kv::Reader& reader, const std::string& tier,
                              const std::string& from) {
  PointerPage page{.queue_id = kv::load<Identity>(reader, keys::identity()).queue};
  std::map<ShardId, std::string> pool_of_shard;
  reader.for_each(kv::KeyRange::starting_with(keys::shards()), [&](const kv::KeyValue& row) {
    if (const auto shard = kv::try_decode<ShardRecord>(row.value); shard && shard->tier == tier) {
      pool_of_shard[shard->id] = shard->pool;
      page.pools.insert(shard->pool);
    }
    return true;
  });

  const kv::KeyRange unread{from, kv::KeyRange::starting_with(keys::pointers()).end};
  const std::vector<kv::KeyValue> rows =
      reader.scan(unread, kPointersPerRead, kv::Isolation::kSnapshot);
  for (const kv::KeyValue& row : rows) {
    auto [listing, path] = keys::pointer_of(row.key);
    page.hints.push_back({pool_of_shard[listing.shard], std::move(path), listing.due});
  }

  if (rows.size() == kPointersPerRead) {
    page.next = kv::key_after(rows.back().key);
  }
  return page;
}

}  // namespace

struct Tier::Round {
  bool has_reached_steps = false;
  std::size_t steps_taken = 0;
  std::optional<Sweep> sweep;
  bool has_seen_repairs = false;
  Time earliest_timer = kNever;
  Books::Summary summary;
  std::optional<kv::Damage> damage;  // What it ended at.
};

Tier::Tier(std::string name, kv::Kv& kv, const Context& context, std::uint64_t seed)
    : name_(std::move(name)),
      kv_(kv),
      context_(context),
      random_(seed),
      inbox_(kMaxWaitingSteps),
      rounds_(context.metrics.counter("levee_queue_transactions_total",
                                      "Transactions of the job queue")),
      damage_count_(context.metrics.counter("levee_queue_damage_total",
                                            "Times that the job queue met a damaged record")) {
  for (const auto& [event, label] : kEventNames) {
    Counter& counter =
        context.metrics.counter("levee_jobs_total", "Jobs, by event", {{"event", label}});
    event_counters_.push_back({event, &counter});
  }
}

Task<> Tier::run(std::stop_token stop) {
  std::vector<Task<>> tasks;
  tasks.push_back(run_rounds(stop));
  if (kv_.is_shared()) {
    tasks.push_back(follow_bell(stop));
  }
  co_await run_all(std::move(tasks));
}

Task<Result<>> Tier::submit(Step step, Origin origin) {
  if (has_stopped_) {
    co_return fail(Code::kUnavailable, "the queue is shutting down");
  }
  if (!inbox_.has_room_for(origin.account)) {
    const std::string whose = origin.account.empty() ? "" : " of account " + quote(origin.account);
    co_return fail(Code::kResourceExhausted, "the queue has too many requests{} waiting", whose);
  }

  Result<> result;
  co_await suspend([&](Callback resume) {
    inbox_.push(origin, {std::move(step), &result, std::move(resume), origin.bytes});
    activity_.notify_one();
  });
  co_return result;
}

void Tier::rescan() {
  ++rescans_wanted_;
  activity_.notify_one();
}

Task<> Tier::run_rounds(std::stop_token stop) {
  const auto has_steps = [this] { return !inbox_.empty() || !admitted_.empty(); };

  while (!stop.stop_requested() || has_steps()) {
    if (is_repairing_) {
      co_await repair_some();
    }

    heed_notices();
    if (const Result<> read = co_await read_pointers(); !read) {
      is_failing_ = true;
      admit(kEverything);
      answer(admitted_.size(), read);
      co_await activity_.wait_for(context_.clock, kPulse, stop);
      continue;
    }

    const Time now = context_.clock.now();
    const Time next_wake = std::min(pools_.advance(now), next_sweep_);
    call_waiters(now);
    pools_.tidy(now);

    if (has_steps() || next_sweep_ <= now) {
      co_await run_round();
    } else if (!is_rescanning() && notices_.empty() && !is_repairing_) {
      co_await activity_.wait_for(context_.clock, std::min(next_wake - now, kPulse), stop);
    }
  }

  has_stopped_ = true;
  for (auto& [fleet, waiters] : context_.waiters) {
    waiters.notify_all();
  }
}

Task<> Tier::follow_bell(std::stop_token stop) {
  std::optional<BoardCounts> seen;

  while (!stop.stop_requested()) {
    News news;
    if (!co_await kv_.read([&](kv::Reader& reader) { news = read_news(reader, seen); })) {
      co_await context_.clock.sleep(kPulse, stop);
      continue;
    }

    seen = std::move(news.counts);
    std::ranges::move(news.notices, std::back_inserter(notices_));
    activity_.notify_one();
    co_await kv_.watch(keys::bell(), std::move(news.bell), stop);
  }
}

// Between rounds, so that one which read the database before the change can't overrule the news.
void Tier::heed_notices() {
  const Time now = context_.clock.now();

  for (const Notice& notice : std::exchange(notices_, {})) {
    if (std::ranges::find(own_stamps_, notice.stamp) != own_stamps_.end()) {
      continue;
    }

    rescans_wanted_ += notice.concerns_all ? 1 : 0;
    for (const Hint& hint : notice.hints) {
      Scanner& scanner = pools_.scanner(hint.pool);
      scanner.expect(hint.path, hint.due, now);
      scanner.unpark(hint.path.account, now);
      pool_names_.insert(hint.pool);
    }
    for (const std::string& account : notice.unblocked_accounts) {
      pools_.unpark(account, now);
    }
    for (const LeaseChange& change : notice.leases) {
      pools_.change_lease(change, now);
    }
  }
}

Task<Result<>> Tier::read_pointers() {
  if (!is_rescanning()) {
    co_return Result<>();
  }

  const std::int64_t wanted = rescans_wanted_;
  for (std::optional<std::string> from = keys::pointers(); from;) {
    PointerPage page;
    LEVEE_CO_TRY(co_await kv_.read(
        [&](kv::Reader& reader) { page = read_pointer_page(reader, name_, *from); }));

    const Time now = context_.clock.now();
    for (const Hint& hint : page.hints) {
      pools_.scanner(hint.pool).expect(hint.path, hint.due, now);
    }
    queue_id_ = page.queue_id;
    pool_names_.merge(page.pools);
    from = std::move(page.next);
  }

  pools_.unpark_all(context_.clock.now());
  rescans_done_ = wanted;
  is_failing_ = false;
  co_return Result<>();
}

// Tops up the admitted steps until they come to `bytes`.
void Tier::admit(std::size_t bytes) {
  for (const Request& request : admitted_) {
    bytes -= std::min(bytes, request.bytes);
  }
  std::ranges::move(inbox_.take(bytes), std::back_inserter(admitted_));
}

Task<> Tier::run_round() {
  // While the engine is down, all who wait should hear of it from one round.
  admit(is_failing_ ? kEverything : kAdmittedBytes);

  Round round{.steps_taken = admitted_.size()};
  const Result<> result = co_await transact(round, [&](Books& books) { take_steps(books, round); });
  if (round.damage) {
    co_await work_around_damage(round);
    co_return;
  }

  damage_met_.clear();
  is_failing_ = !result;
  if (!result) {
    next_sweep_ = std::min(context_.clock.now() + kPulse, round.earliest_timer);
  } else if (round.sweep) {
    swept_until_ = std::min(round.sweep->done_until, round.earliest_timer);
    next_sweep_ = std::min(round.sweep->next_at, round.earliest_timer);
    is_repairing_ = is_repairing_ || round.has_seen_repairs;
  }
  answer(round.steps_taken, result);
}

void Tier::take_steps(Books& books, Round& round) {
  round.has_reached_steps = false;
  round.sweep.reset();
  if (next_sweep_ <= books.now()) {
    round.sweep = sweep_timers(books, swept_until_ - (kv_.is_shared() ? kSharedTimerLag : 0s));
    round.has_seen_repairs = books.has_repairs();
  }

  round.has_reached_steps = !admitted_.empty();
  for (round.steps_taken = 0; round.steps_taken < admitted_.size();) {
    admitted_[round.steps_taken++].step(books);
    if (books.transaction().bytes_touched() >= kRoundFootprint) {
      break;
    }
  }
}

// Runs the work in one transaction, and brings what the tier has in memory up to date.
Task<Result<>> Tier::transact(Round& round, Step work) {
  const Result<> result = co_await kv_.transact([&](kv::Transaction& transaction) {
    const Time now = context_.clock.now();
    pools_.roll_back(now);
    pools_.advance(now);

    Directory directory(transaction, context_.options.shard_capacity);
    const Books::Context context{has_directory() ? &directory : nullptr,
                                 pools_,
                                 random_,
                                 kv_.is_shared(),
                                 queue_id_,
                                 unreadable_accounts_};
    Books books(transaction, context, now);

    try {
      work(books);
      round.summary = books.close();
    } catch (const kv::Damage& damage) {
      round.damage = damage;
      throw;
    }
    round.earliest_timer = books.timers().earliest_set();
  });

  if (result) {
    note_commit(round);
  } else {
    pools_.roll_back(context_.clock.now());
  }
  if (!result && !round.damage) {
    spdlog::warn("a transaction of tier {} failed: {}", quote(name_), result.error().message);
  }

  // A commit that failed may have landed, so all this holds for it as well.
  swept_until_ = std::min(swept_until_, round.earliest_timer);
  next_sweep_ = std::min(next_sweep_, round.earliest_timer);
  rescans_wanted_ += round.summary.notice.concerns_all ? 1 : 0;
  for (const auto& [pool, scanner] : pools_.scanners()) {
    pool_names_.insert(pool);
  }
  co_return result;
}

void Tier::note_commit(const Round& round) {
  pools_.commit();
  for (const std::string& loss : round.summary.losses) {
    spdlog::error("in tier {}, {}", quote(name_), loss);
  }
  for (const std::string& account : round.summary.readable_accounts) {
    unreadable_accounts_.erase(account);
  }
  context_.load.add(round.summary.traffic);

  rounds_.Increment();
  for (const auto& [event, counter] : event_counters_) {
    counter->Increment(round.summary.events.*event);
  }

  if (round.summary.notice.stamp != 0) {
    own_stamps_.push_front(round.summary.notice.stamp);
    own_stamps_.resize(std::min(own_stamps_.size(), kOwnStampsKept));
  }
}

Task<> Tier::work_around_damage(const Round& round) {
  const kv::Damage& damage = *round.damage;
  if (co_await contain(damage)) {
    co_return;
  }

  if (!round.has_reached_steps) {
    next_sweep_ = context_.clock.now() + kPulse;
    co_return;
  }

  const auto culprit = admitted_.begin() + round.steps_taken - 1;
  std::rotate(admitted_.begin(), culprit, culprit + 1);
  answer(1, fail(Code::kUnavailable, "{}, under {}", damage.what(), printable(damage.key())));
}

// Returns false if a transaction that met this damage would only meet it again.
Task<bool> Tier::contain(const kv::Damage& damage) {
  const std::string& key = damage.key();
  damage_count_.Increment();
  spdlog::error("tier {} has met damage: {}, under {}", quote(name_), damage.what(),
                printable(key));

  if (!damage_met_.insert(key).second) {
    co_return false;
  }
  if (key.starts_with(keys::accounts())) {
    unreadable_accounts_.insert(key.substr(keys::accounts().size()));
    co_return true;
  }

  Round round;
  bool has_begun = false;
  const Result<> committed =
      co_await transact(round, [&](Books& books) { has_begun = begin_repair(books, key); });
  is_repairing_ = is_repairing_ || has_begun;
  co_return committed.has_value() && has_begun;
}

// After a failure, the next sweep takes the repairs up again.
Task<> Tier::repair_some() {
  Round round;
  bool has_more = false;
  const Result<> committed = co_await transact(round, [&](Books& books) {
    has_more = continue_repair(books, context_.options.move_step_bytes);
  });

  if (round.damage) {
    is_repairing_ = co_await contain(*round.damage);
  } else {
    is_repairing_ = committed && has_more;
  }
}

void Tier::call_waiters(Time now) {
  std::erase_if(context_.waiters, [](const auto& entry) { return entry.second.waiting() == 0; });

  for (auto& [name, waiters] : context_.waiters) {
    Scanner* const scanner = pools_.find(name.pool);
    if (scanner == nullptr || is_failing_) {
      continue;
    }

    const Fleet* const fleet = scanner->fleet(name.functions, now);
    if (fleet == nullptr || fleet->has_work()) {
      for (std::size_t called = 0; called < kWaitersPerCall; ++called) {
        waiters.notify_one();
      }
    }
  }
}

void Tier::answer(std::size_t count, const Result<>& result) {
  for (; count > 0; --count) {
    *admitted_.front().result = result;
    admitted_.front().resume();
    admitted_.pop_front();
  }
}

}  // namespace levee::queue
