#include "base/text.h"
#include "kv/codec.h"
#include "queue/directory/identity.h"
#include "queue/storage/keys.h"
#include "queue/testing/audit.h"
#include "queue/testing/every_feature.h"
#include "queue/testing/harness.h"
#include "queue/testing/quiet_log.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

const kv::Value kGarbage = "\xff\xff\xff";

// A queue whose records can be changed without the service's knowledge. Its calls let time pass,
// because a request waits while its account is under repair.
class DamagedQueue : public QueueHarness {
 public:
  explicit DamagedQueue(const kv::MakeKvSite& make_site, std::size_t step_bytes = 64 << 10)
      : QueueHarness(make_site(), make_site()) {
    options_.move_step_bytes = step_bytes;
    restart_service();
  }

  Loop& loop() { return loop_; }
  Service& service() { return *service_; }
  kv::FaultyKv& default_kv() { return *kv_; }
  kv::Kv& gold_kv() { return *gold_kv_; }
  void step_clock(Duration amount) { clock_.step(amount); }

  // Without a value, the record is lost.
  void damage(kv::Kv& kv, const std::string& key, const kv::Value& value = kGarbage) {
    must(run(kv.transact([&](kv::Transaction& transaction) {
      value ? transaction.put(key, *value) : transaction.erase(key);
    })));
  }

  std::vector<kv::KeyValue> rows(kv::Kv& kv, const kv::KeyRange& range = keys::all()) {
    std::vector<kv::KeyValue> found;
    must(run(kv.read([&](kv::Reader& reader) { found = reader.scan_chunk(range, 1 << 30).rows; })));
    return found;
  }

  // Starts a service that crashes after so many transactions.
  void crash_after(int transactions) {
    stop_service();
    fault_plan_.fault_of = [transactions](const kv::Transaction& /*transaction*/) mutable {
      return --transactions < 0 ? kv::Fault::kCrashAfterCommit : kv::Fault::kNone;
    };
    restart_service();
  }

  void finish_repairs() {
    lease(1, {"none"});
    wait_until([&] {
      const auto flag = kv::KeyRange::starting_with(keys::repair_flag());
      return rows(default_kv(), flag).empty() && rows(gold_kv(), flag).empty();
    });
  }

  // Completes all that can be leased now, and gives the IDs in their order.
  std::vector<std::string> drain() {
    std::vector<std::string> ids;
    for (int idle_rounds = 0; idle_rounds < 2;) {
      const std::vector<Job> jobs = lease();
      idle_rounds = jobs.empty() ? idle_rounds + 1 : 0;
      for (const Job& job : jobs) {
        ids.push_back(job.id);
        must(must(run_with_clock(service_->report({{job.lease, Complete{}}}))).at(0));
      }
      finish_repairs();
    }
    return ids;
  }

  // What `levee check` would say.
  std::vector<std::string> problems() {
    std::vector<std::string> found;
    for (kv::FaultyKv* const kv : {kv_.get(), gold_kv_.get()}) {
      must(run(kv->inner().read([&](kv::Reader& reader) {
        std::ranges::move(audit_problems(reader), std::back_inserter(found));
      })));
    }
    return found;
  }

 private:
  QuietLog quiet_;
};

NewJob keyed_job(const std::string& account, const std::string& id, Duration delay = 0s) {
  NewJob job = job_for(account, "f", "k", id);
  job.delay = delay;
  return job;
}

// Gives account "a" every kind of record, and "b" jobs that share its timers.
void fill_with_every_kind(DamagedQueue& queue) {
  queue.set("a", {.concurrency = 2});
  queue.set("a", "f", {.key_limits = {.rate = RateLimit{100, 1s, 100}}});
  queue.set_defaults("f", {{.max_attempts = 9}});
  must(queue.run(
      queue.service().update_environment("a", "default", replace_with(EnvironmentSettings{2}))));

  queue.enqueue({keyed_job("a", "dead"), keyed_job("a", "done")});
  must(queue.report(queue.lease_one(), Fail{.permanent = true}));
  queue.complete({queue.lease_one()});

  queue.enqueue(
      {keyed_job("a", "leased"), keyed_job("a", "cancelled"), job_for("b", "g", "", "b leased")});
  ASSERT_EQ(queue.lease(3).size(), 3);
  must(queue.run(queue.service().cancel({"a", "cancelled"})));

  NewJob large = job_for("a", "f", "other key", "large");
  large.payload.bytes = std::string(70'000, '7');
  queue.enqueue({keyed_job("a", "z first"), keyed_job("a", "y second"), large,
                 keyed_job("a", "delayed", 1min), job_for("a", "f", "", "unkeyed"),
                 job_for("b", "g", "", "b waiting")});
}

// Does what an operator is told to, and then uses every record.
std::vector<std::string> recover_and_drain(DamagedQueue& queue) {
  Service& service = queue.service();
  queue.pass(2min);
  std::vector<std::string> done = queue.drain();
  EXPECT_THAT(done, IsSupersetOf({"b leased", "b waiting"}));

  must(queue.run_with_clock(service.update_account("a", replace_with(AccountSettings{}))));
  must(queue.run_with_clock(service.redrive({"a"})));
  queue.finish_repairs();
  queue.set("a", "f", {});
  queue.set_defaults("f", {});
  std::ranges::move(queue.drain(), std::back_inserter(done));

  queue.pass(kIdRetention + 1min);
  std::ranges::move(queue.drain(), std::back_inserter(done));
  return done;
}

bool concerns_jobs(const std::string& key) {
  return key.starts_with(keys::account_data("a")) || key == keys::account("a") ||
         key.starts_with(keys::timers()) || key == keys::defaults("f");
}

TEST(QueueDamage, WhicheverRecordIsDamagedNoOtherJobIsLostAndNoSlotLeaks) {
  for (std::size_t index = 0; !HasFailure(); ++index) {
    DamagedQueue queue(kv::make_memory_site, index % 2 == 0 ? 100 : 64 << 10);
    fill_with_every_kind(queue);

    std::vector<kv::KeyValue> rows = queue.rows(queue.default_kv());
    std::erase_if(rows, [](const kv::KeyValue& row) { return !concerns_jobs(row.key); });
    ASSERT_GT(rows.size(), 30);
    if (index == 2 * rows.size()) {
      break;
    }

    const std::string& key = rows[index / 2].key;
    SCOPED_TRACE(printable(key));
    queue.damage(queue.default_kv(), key);
    std::vector<std::string> done = recover_and_drain(queue);

    std::vector<std::string> expected;
    for (const std::string id : {"dead", "leased", "z first", "y second", "large", "delayed",
                                 "unkeyed", "b leased", "b waiting", "done", "cancelled"}) {
      if (key == keys::job({"a", id}) || key.starts_with(keys::payload_chunks({"a", id}))) {
        EXPECT_THAT(queue.problems(), ::testing::Contains(HasSubstr("was set aside")));
        must(queue.run(queue.service().cancel({"a", id})));
      } else if (id != "done" && id != "cancelled") {
        expected.push_back(id);
      }
    }
    EXPECT_THAT(done, ::testing::UnorderedElementsAreArray(expected));

    queue.pass(kIdRetention + 1min);
    queue.finish_repairs();
    EXPECT_THAT(queue.leftovers_and_problems(), IsEmpty());
  }
}

// Damages the account's counts too, and has a request meet that.
void repair_account_x(DamagedQueue& queue) {
  queue.damage(queue.default_kv(), keys::job_counts("x"));
  must(must(queue.run_with_clock(queue.service().enqueue({debounced_event("last event", "3")})))
           .at(0));
  queue.finish_repairs();
}

bool follows_from_other_records(const std::string& key) {
  return std::ranges::any_of(
      std::array{keys::timers(), keys::functions("x"), keys::tasks("x"), keys::all_edges("x"),
                 keys::debounce_index("x"), keys::shared_limits(), keys::all_shared_slots()},
      [&](const std::string& prefix) { return key.starts_with(prefix); });
}

TEST(QueueDamage, EveryFeatureGoesOnWhicheverOfItsIndexesIsDamaged) {
  for (std::size_t index = 0; !HasFailure(); ++index) {
    DamagedQueue queue(kv::make_memory_site, index % 2 == 0 ? 100 : 64 << 10);
    const Job running = fill_with_every_feature(queue, queue.service());

    std::vector<kv::KeyValue> rows = queue.rows(queue.default_kv());
    std::erase_if(rows, [](const auto& row) { return !follows_from_other_records(row.key); });
    ASSERT_GT(rows.size(), 10);
    if (index == rows.size()) {
      break;
    }

    // An edge has no value to garble.
    const std::string& key = rows[index].key;
    SCOPED_TRACE(printable(key));
    queue.damage(queue.default_kv(), key, rows[index].value.empty() ? kv::Value() : kGarbage);
    repair_account_x(queue);
    ASSERT_THAT(queue.problems(), IsEmpty());

    queue.enqueue({job_for("other", "vendor", "", "next call")});
    EXPECT_THAT(queue.drain(), IsEmpty());
    EXPECT_EQ(queue.find("x", "running").progress, kLargePart);
    EXPECT_EQ(queue.find("x", "event").payload.bytes, "3");

    queue.complete({running});
    queue.pass(1min);
    EXPECT_THAT(queue.drain(), ::testing::UnorderedElementsAre("next call", "child", "grandchild",
                                                               "event", "expiring"));
    queue.pass(std::chrono::days(100));
    EXPECT_THAT(queue.drain(), ::testing::SizeIs(1)) << "the schedule's job";
  }
}

TEST(QueueDamage, ADamagedScheduleIsSetAsideUntilItIsDeleted) {
  DamagedQueue queue(kv::make_memory_site);
  fill_with_every_feature(queue, queue.service());
  queue.damage(queue.default_kv(), keys::schedule({"x", "rare"}));
  repair_account_x(queue);
  EXPECT_THAT(queue.problems(), ElementsAre(HasSubstr("a damaged schedule was set aside")));

  must(queue.run(queue.service().delete_schedule({"x", "rare"})));
  EXPECT_THAT(queue.problems(), IsEmpty());
}

TEST(QueueDamage, AJobWhosePrerequisiteIsSetAsideDiesAndItsOwnDependentsWait) {
  DamagedQueue queue(kv::make_memory_site);
  fill_with_every_feature(queue, queue.service());
  queue.damage(queue.default_kv(), keys::job({"x", "running"}));
  repair_account_x(queue);

  EXPECT_EQ(queue.find("x", "child").last_error, "prerequisite 'running' was damaged or lost");
  EXPECT_EQ(queue.find("x", "grandchild").state, JobState::kBlocked);
  EXPECT_THAT(queue.problems(), Each(HasSubstr("was set aside")));

  queue.enqueue({job_for("other", "vendor", "", "next call")});
  must(queue.run(queue.service().redrive({"x"})));
  queue.pass(1s);
  EXPECT_THAT(queue.drain(), ::testing::UnorderedElementsAre("child", "grandchild", "next call"));
}

TEST(QueueDamage, ARepairKeepsOrderLeasesAndLimitsThroughRestarts) {
  DamagedQueue queue(kv::make_memory_site, 100);
  queue.set("a", "f",
            {.limits = {.rate = RateLimit{1, 24h, 150}}, .key_limits = {.concurrency = 1}});

  std::vector<NewJob> jobs;
  std::vector<std::string> ids;
  for (int number = 200; number > 0; --number) {
    jobs.push_back(keyed_job("a", ids.emplace_back(std::to_string(number))));
  }
  queue.enqueue(jobs);
  const Job running = queue.lease_one();
  queue.damage(queue.default_kv(), keys::job_counts("a"));

  queue.enqueue({job_for("b", "g", "", "other")});

  int restarts = 0;
  for (; !queue.problems().empty(); ++restarts) {
    queue.crash_after(20);
    std::ignore = queue.run(queue.service().lease({.functions = {"f"}}));
    queue.pass(0s);
  }
  queue.crash_after(std::numeric_limits<int>::max());
  EXPECT_GT(restarts, 5);

  EXPECT_THAT(queue.drain(), ElementsAre("other"));
  queue.complete({running});
  EXPECT_EQ(queue.drain(), std::vector(ids.begin() + 1, ids.begin() + 150));
}

TEST(QueueDamage, AfterARepairNoJobOvertakesOneFromAClockThatWasAhead) {
  DamagedQueue queue(kv::make_memory_site);
  NewJob delayed = keyed_job("a", "delayed");
  delayed.delay = 1h;
  queue.enqueue({keyed_job("a", "first"), delayed});

  queue.step_clock(-1min);
  queue.damage(queue.default_kv(), keys::function(delayed.path));
  must(queue.run_with_clock(queue.service().enqueue({keyed_job("a", "second")})));

  queue.pass(1min);
  EXPECT_THAT(queue.drain(), ElementsAre("first", "second"));
}

TEST(QueueDamage, ATimerThatARepairHasSetIsSetAgainIfItIsDamagedDuringThatRepair) {
  DamagedQueue queue(kv::make_memory_site, 100);
  queue.flood(300, [](std::size_t /*index*/) { return job_for("a"); });
  queue.lease_one();

  kv::Kv& stored = queue.default_kv().inner();  // It can be reached after a crash.
  const auto timers = [&] {
    return queue.rows(stored, kv::KeyRange::starting_with(keys::timers()));
  };
  const std::string first_timer = timers().at(0).key;
  queue.damage(queue.default_kv(), keys::job_counts("a"));

  for (int restarts = 0; timers().empty() || timers().front().key == first_timer; ++restarts) {
    ASSERT_LT(restarts, 100);
    queue.crash_after(20);
    std::ignore = queue.run(queue.service().lease({.functions = {"f"}}));
    queue.pass(0s);
  }

  queue.stop_service();
  queue.damage(stored, timers().front().key);
  queue.pass(kDefaultLease);
  queue.crash_after(std::numeric_limits<int>::max());
  queue.finish_repairs();
  EXPECT_THAT(queue.problems(), IsEmpty());
}

TEST(QueueDamage, OtherAccountsAreServedDuringARepair) {
  DamagedQueue queue(kv::make_memory_site, 100);
  queue.flood(500, [](std::size_t /*index*/) { return job_for("a"); });
  queue.damage(queue.default_kv(), keys::function(job_for("a").path));
  EXPECT_THAT(queue.lease(), IsEmpty());

  queue.enqueue({job_for("b")});
  queue.complete({queue.lease_one()});
  EXPECT_THAT(queue.rows(queue.default_kv(), kv::KeyRange::starting_with(keys::repair("a"))),
              ::testing::SizeIs(1));
  EXPECT_EQ(queue.account("a").counts, (Counts{.ready = 500}));
}

TEST(QueueDamage, WhatHasLostItsLimitsIsPaused) {
  const FunctionPath path = job_for("a").path;

  for (const std::string& key :
       {keys::account("a"), keys::function_settings(path), keys::defaults("f")}) {
    DamagedQueue queue(kv::make_memory_site);
    queue.enqueue({job_for("a")});
    queue.damage(queue.default_kv(), key);

    must(must(queue.run_with_clock(queue.service().enqueue({job_for("a")}))).at(0));
    EXPECT_THAT(queue.drain(), IsEmpty()) << printable(key);
    EXPECT_EQ(queue.account("a").counts, (Counts{.ready = 2}));
    EXPECT_THAT(queue.problems(), IsEmpty());
  }
}

TEST(QueueDamage, AnotherTierRepairsItselfFromTheDirectory) {
  for (const std::string& key : {keys::shard(kGoldShard), keys::defaults("f")}) {
    DamagedQueue queue(kv::make_memory_site);
    queue.set_defaults("f", {{.max_attempts = 9}});
    queue.enqueue({job_for("a", "f", "", "x")});
    queue.move("a", kGoldShard);
    queue.damage(queue.gold_kv(), key);

    std::vector<Job> jobs;
    for (int second = 0; second < 20 && jobs.empty(); ++second) {
      jobs = queue.lease();
      queue.pass(1s);
    }
    EXPECT_THAT(jobs, ElementsAre(::testing::Field(&Job::max_attempts, 9))) << printable(key);
  }
}

TEST(QueueDamage, AShardsRecordIsRecoveredFromAnotherTierAtTheStart) {
  DamagedQueue queue(kv::make_memory_site);
  queue.enqueue({job_for("a", "f", "", "x")});
  const ShardId side = queue.open_shard(kGold, "side");
  queue.move("a", side);

  queue.stop_service();
  queue.damage(queue.default_kv(), keys::shard(side));
  queue.restart_service();

  EXPECT_EQ(queue.account("a").tier, kGold);
  EXPECT_THAT(ids_of(must(queue.run(queue.service().lease({.pool = "side"})))), ElementsAre("x"));
  EXPECT_THAT(queue.problems(), IsEmpty());
}

TEST_P(QueueConformance, ADamagedShardOfTheOnlyTierIsMadeAgainAtTheStart) {
  const QuietLog quiet;
  enqueue({job_for("a", "f", "", "x")});

  stop_service();
  must(
      run(kv_->transact([](kv::Transaction& each) { each.put(keys::shard(kDefaultShard), "?"); })));
  restart_service();
  EXPECT_EQ(lease_one().id, "x");
}

TEST(QueueDamage, DamageToTheBookkeepingStopsNoJobs) {
  DamagedQueue queue(kv::make_memory_site);
  queue.enqueue({job_for("a", "f", "", "x")});
  queue.move("a", kGoldShard);

  queue.stop_service();
  for (const std::string& key :
       {keys::entry("a"), keys::account_count(kDefaultShard), keys::move("c")}) {
    queue.damage(queue.default_kv(), key);
  }
  for (std::uint8_t log = 0; log < 32; ++log) {
    queue.damage(queue.default_kv(), keys::wake_log(log));
  }
  queue.restart_service();

  queue.enqueue({job_for("a", "f", "", "y"), job_for("new", "f", "", "z")});
  queue.move("new", kGoldShard);
  EXPECT_THAT(queue.drain(), ::testing::UnorderedElementsAre("x", "y", "z"));
}

TEST(QueueDamage, WithoutARepairOnlyTheRequestThatNeedsTheRecordFails) {
  DamagedQueue queue(kv::make_memory_site);
  queue.enqueue({job_for("a", "f", "", "x")});
  queue.damage(queue.default_kv(), keys::globals_version());

  // In one round.
  std::optional<Result<std::vector<Job>>> leased;
  queue.loop().spawn(keep_result(queue.service().lease({}), leased));
  EXPECT_THAT(queue.run(queue.service().update_defaults("f", replace_with(FunctionDefaults{}))),
              FailsWith(Code::kUnavailable, "damaged, under nv"));

  queue.wait_until([&] { return leased.has_value(); });
  EXPECT_THAT(ids_of(must(*leased)), ElementsAre("x"));
}

TEST_P(QueueMoves, ADamagedJobIsSetAsideAndItsSlotIsFreed) {
  for (const kv::Value& value : {kGarbage, kv::Value()}) {
    DamagedQueue queue(GetParam());
    queue.set("a", "f", {.key_limits = {.concurrency = 1}});
    queue.enqueue({keyed_job("a", "leased"), keyed_job("a", "waiting"), keyed_job("a", "next"),
                   job_for("b", "f", "", "other")});
    ASSERT_EQ(queue.lease(2).size(), 2);
    queue.damage(queue.default_kv(), keys::job({"a", "leased"}), value);
    queue.damage(queue.default_kv(), keys::job({"a", "waiting"}));

    queue.pass(kDefaultLease);
    EXPECT_THAT(queue.drain(), ::testing::UnorderedElementsAre("next", "other"));
    EXPECT_THAT(queue.run(queue.service().job({"a", "waiting"})),
                FailsWith(Code::kNotFound, "set aside"));
    EXPECT_THAT(queue.problems(), Each(HasSubstr("was set aside")));
    EXPECT_EQ(queue.problems().size(), value ? 2 : 1);
  }
}

TEST_P(QueueMoves, AListOrAMoveThatMeetsDamageHasItRepaired) {
  for (const bool moves_first : {false, true}) {
    DamagedQueue queue(GetParam(), 300);
    queue.enqueue({keyed_job("a", "damaged"), keyed_job("a", "sound")});
    queue.damage(queue.default_kv(), keys::job({"a", "damaged"}));
    queue.damage(queue.default_kv(), keys::function(job_for("a").path));

    if (moves_first) {
      queue.move("a", kGoldShard);
    }
    EXPECT_THAT(ids_of(must(queue.run_with_clock(queue.service().jobs({"a"}))).items),
                ElementsAre("sound"));
    queue.move("a", kGoldShard);

    EXPECT_THAT(queue.drain(), ElementsAre("sound"));
    EXPECT_THAT(queue.problems(), ElementsAre(HasSubstr("was set aside")));
  }
}

}  // namespace
}  // namespace levee::queue
