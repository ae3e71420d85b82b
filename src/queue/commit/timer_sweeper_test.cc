#include "queue/commit/timer_sweeper.h"

#include "queue/storage/keys.h"
#include "queue/testing/harness.h"
#include "queue/testing/quiet_log.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;
using ::testing::SizeIs;

// Firing this many takes about 40 rounds.
constexpr std::size_t kTimerBacklog = 10'000;

class FairTimers : public QueueInMemory {
 protected:
  // The function has the account's name, so that a lease can ask for either alone.
  std::vector<Job> lease_new_jobs(const std::string& account, std::size_t count,
                                  Duration duration = kDefaultLease) {
    flood(count, [&](std::size_t /*index*/) {
      return job_for(account, account, "", std::to_string(++ids_made_));
    });

    std::vector<Job> jobs;
    while (jobs.size() < count) {
      const LeaseRequest request{{account}, kMaxBatch, duration};
      std::ranges::move(must(run(service_->lease(request))), std::back_inserter(jobs));
    }
    return jobs;
  }

  void leave_ids_to_forget(const std::string& account, std::size_t count) {
    for (std::size_t done = 0; done < count; done += kMaxBatch) {
      complete(lease_new_jobs(account, kMaxBatch));
    }
  }

  std::vector<TimerRecord> stored_timers() {
    std::vector<TimerRecord> timers;
    must(run(kv_->inner().read(
        [&](kv::Reader& reader) { timers = kv::load_all<TimerRecord>(reader, keys::timers()); })));
    return timers;
  }

  std::size_t timers_of_kind(TimerKind kind) {
    return std::ranges::count(stored_timers(), kind, &TimerRecord::kind);
  }

  // Runs a round without the service.
  EventCounts sweep_once(TimerSweeper& sweeper) {
    PoolSchedulers schedulers;
    const std::set<std::string> unreadable;
    TimerChanges changes;
    EventCounts events;

    must(run(kv_->transact([&](kv::Transaction& transaction) {
      const ScheduledShards scheduled_shards;
      const RoundState::Context context{nullptr, schedulers, random_,         true,
                                        0,       unreadable, scheduled_shards};
      RoundState round(transaction, context, clock_.now());
      sweeper.sweep(round);
      events = round.close().events;
      changes = round.timers().take_changes();
    })));
    sweeper.note_round(changes, true, clock_.now());
    return events;
  }

  // Returns how many leases have expired.
  std::int64_t sweep_all(TimerSweeper& sweeper) {
    std::int64_t expired = 0;
    for (int rounds = 0; sweeper.next_at() <= clock_.now() && rounds < 1000; ++rounds) {
      expired += sweep_once(sweeper).expired;
    }
    EXPECT_GT(sweeper.next_at(), clock_.now());
    return expired;
  }

 private:
  std::size_t ids_made_ = 0;
  std::mt19937_64 random_;
};

bool is_any_shard(ShardId /*shard*/) {
  return true;
}

TEST_F(FairTimers, AnExpiryPassesTheExpiriesOfAnotherAccount) {
  lease_new_jobs("loud", kTimerBacklog);
  lease_new_jobs("quiet", 1, kDefaultLease + 1ms);
  pass(kDefaultLease - 2s);

  clock_.advance(2s + 1ms);
  EXPECT_EQ(rounds_until_leased("quiet"), 1);
  EXPECT_GT(counts("loud").leased, kTimerBacklog / 2);

  pass(0s);
  EXPECT_EQ(counts("loud"), (Counts{.ready = kTimerBacklog}));
}

TEST_F(FairTimers, AnExpiryPassesTheIdsThatItsOwnAccountIsForgetting) {
  leave_ids_to_forget("a", kTimerBacklog);
  pass(kIdRetention - 1s);
  lease_new_jobs("a", 1, 1s + 1ms);

  clock_.advance(1s + 1ms);
  EXPECT_EQ(rounds_until_leased("a"), 1);
  EXPECT_GT(timers_of_kind(TimerKind::kCleanUp), kTimerBacklog / kBundleSize / 2);
}

TEST_F(FairTimers, AfterARestartAnExpiryWaitsOnlyForTheScan) {
  lease_new_jobs("loud", kTimerBacklog);
  lease_new_jobs("quiet", 1, kDefaultLease + 1ms);
  stop_service();
  clock_.advance(1h);

  restart_service();
  EXPECT_LE(rounds_until_leased("quiet"), 2);
}

TEST_F(FairTimers, CleanUpGoesOnBehindExpiries) {
  leave_ids_to_forget("a", kMaxBatch);
  pass(kIdRetention - kDefaultLease);
  lease_new_jobs("a", kTimerBacklog);
  stop_service();
  clock_.advance(kDefaultLease);

  TimerSweeper sweeper(is_any_shard);
  for (int round = 0; round < 20; ++round) {
    EXPECT_THAT(sweep_once(sweeper).expired, testing::AllOf(testing::Ge(256), testing::Lt(320)));
  }

  restart_service();
  EXPECT_THAT(run(service_->job({"a", "1"})), FailsWith(Code::kNotFound, ""));
  EXPECT_THAT(run(service_->job({"a", "1000"})), FailsWith(Code::kNotFound, ""));
  EXPECT_GT(counts("a").leased, 0);
}

TEST_F(FairTimers, ABacklogLargerThanTheQueuesIsFiredWhole) {
  lease_new_jobs("a", 2000);
  lease_new_jobs("b", 1000);
  stop_service();

  TimerSweeper sweeper(is_any_shard, /*capacity=*/4);
  clock_.advance(kDefaultLease);
  EXPECT_EQ(sweep_all(sweeper), 3000);
  clock_.advance(kIdRetention);
  sweep_all(sweeper);
  EXPECT_THAT(stored_timers(), IsEmpty());
}

TEST_F(FairTimers, OnlyTheServerThatSchedulesAShardFiresItsTimers) {
  const ShardId other_shard = open_shard("default");
  for (const auto& [account, shard] : {std::pair{"a", kDefaultShard}, {"b", other_shard}}) {
    set(account, {.weight = 2});
    if (QueueHarness::account(account).shard != shard) {
      move(account, shard);
    }
  }
  lease_new_jobs("a", 1);
  lease_new_jobs("b", 2);
  stop_service();

  // It loses the shard after the scan has found its timer.
  std::set<ShardId> scheduled{kDefaultShard, other_shard};
  TimerSweeper sweeper([&](ShardId shard) { return scheduled.contains(shard); });
  clock_.advance(kDefaultLease - 1s);
  EXPECT_EQ(sweep_all(sweeper), 0);
  scheduled.erase(other_shard);
  clock_.advance(1min);
  EXPECT_EQ(sweep_all(sweeper), 1);

  scheduled.insert(other_shard);
  sweeper.restart();
  EXPECT_EQ(sweep_all(sweeper), 2);
}

TEST_F(FairTimers, ALeaseOverManyShardsWritesOneTimer) {
  for (int number = 0; number < 12; ++number) {
    enqueue({job_for(std::to_string(number))});
    move(std::to_string(number), open_shard("default"));
  }

  const std::vector<Job> jobs = lease(12);
  ASSERT_THAT(jobs, SizeIs(12));
  EXPECT_THAT(stored_timers(), SizeIs(1));
  complete(jobs);
  EXPECT_THAT(stored_timers(), IsEmpty());
}

TEST_F(FairTimers, ATimerThatAnotherServerSetsBehindTheScanFiresOnTime) {
  TimerSweeper sweeper(is_any_shard);
  sweep_all(sweeper);
  lease_new_jobs("a", 1, 2500ms);
  stop_service();

  for (int step = 1; step <= 5; ++step) {
    clock_.advance(500ms);
    EXPECT_EQ(sweep_all(sweeper), step == 5 ? 1 : 0);
  }
}

TEST_F(FairTimers, NoTimerIsLostWithAnUnknownCommit) {
  const QuietLog quiet;
  for (const kv::Fault fault : {kv::Fault::kUnknownAndLost, kv::Fault::kUnknownAndLanded}) {
    const std::string account = std::to_string(std::to_underlying(fault));
    lease_new_jobs(account, 10);

    fault_plan_.fault_of = [fault](const kv::Transaction& /*transaction*/) { return fault; };
    pass(kDefaultLease);
    fault_plan_.fault_of = kv::FaultPlan().fault_of;
    pass(1s);
    EXPECT_EQ(counts(account), (Counts{.ready = 10}));
  }
}

}  // namespace
}  // namespace levee::queue
