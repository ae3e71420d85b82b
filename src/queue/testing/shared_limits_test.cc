#include "kv/codec.h"
#include "queue/storage/keys.h"
#include "queue/testing/harness.h"
#include "queue/testing/joined_servers.h"

// A function's limits over all accounts.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;
using ::testing::SizeIs;

FunctionDefaults with_shared_slots(std::int64_t slots) {
  return {.shared_limits = {.concurrency = slots}};
}

NewJob job_of_own_account(std::size_t index) {
  return job_for(fmt::format("{:04}", index));
}

TEST_P(QueueConformance, ASharedConcurrencyHoldsOverAllAccountsAndRestarts) {
  set_defaults("f", with_shared_slots(3));
  for (const char* const account : {"a", "b", "c", "d", "e"}) {
    enqueue(std::vector(4, job_for(account)));
  }

  const std::vector<Job> held = lease(20);
  ASSERT_THAT(held, SizeIs(3));
  enqueue({job_for("a", "g")});
  EXPECT_EQ(lease_one().path.function, "g");
  restart();
  EXPECT_THAT(lease(20), IsEmpty());

  complete({held[0]});
  must(report(held[1], Release{}));
  EXPECT_THAT(lease(20), SizeIs(2));

  set_defaults("f", with_shared_slots(4));
  EXPECT_THAT(lease(20), SizeIs(1));
  set_defaults("f", {});
  EXPECT_THAT(lease(20), SizeIs(15));
}

TEST_P(QueueConformance, ASharedRateHoldsOverAllAccounts) {
  set_defaults("f", {.shared_limits = {.rate = RateLimit{.limit = 2, .period = 2s, .burst = 2}}});
  flood(5, job_of_own_account);

  EXPECT_THAT(lease(5), SizeIs(2));
  restart();
  EXPECT_THAT(lease(5), IsEmpty());
  pass(1s);
  EXPECT_THAT(lease(5), SizeIs(1));
}

TEST_P(QueueMoves, AnAccountTakesItsSharedSlotsToItsNewTier) {
  set_defaults("f", with_shared_slots(1));
  enqueue({job_for("a"), job_for("a")});
  const Job moved = lease_one();
  enqueue({job_for("b")});

  move("a", kGoldShard);
  EXPECT_EQ(lease_one().path.account, "b");
  EXPECT_THAT(lease(), IsEmpty());
  complete({moved});
  EXPECT_EQ(lease_one().path.account, "a");
}

class SharedLimit : public QueueInMemory {
 protected:
  void add_backlog(const std::string& account, double weight) {
    set(account, {.weight = weight});
    enqueue(std::vector(300, job_for(account)));
  }

  // Runs jobs of 100 ms one by one, with the lists in turn. Returns each account's number.
  std::map<std::string, int> run_jobs(int count,
                                      const std::vector<std::vector<std::string>>& lists = {{}}) {
    std::map<std::string, int> jobs_run;
    for (int turn = 0; turn < count; ++turn) {
      const std::vector<Job> jobs = lease(2, lists[turn % lists.size()]);
      EXPECT_THAT(jobs, SizeIs(1));
      pass(100ms);
      complete(jobs);
      ++jobs_run[jobs.at(0).path.account];
    }
    return jobs_run;
  }

  void write(const std::string& key, const std::string& value) {
    must(run(kv_->transact([&](kv::Transaction& transaction) { transaction.put(key, value); })));
  }
};

TEST_F(SharedLimit, CountsTheLeasesThatWereGrantedBeforeIt) {
  flood(600, job_of_own_account);
  const std::vector<Job> held = lease(590);
  ASSERT_THAT(held, SizeIs(590));

  set_defaults("f", with_shared_slots(592));
  EXPECT_THAT(lease(10), SizeIs(2));

  set_defaults("f", {});
  complete(held);
  set_defaults("f", with_shared_slots(5));
  EXPECT_THAT(lease(10), SizeIs(3));
}

TEST_F(SharedLimit, IsCountedByALeaseIfItsChangeDidNot) {
  flood(300, job_of_own_account);
  ASSERT_THAT(lease(290), SizeIs(290));

  FunctionDefaults defaults = with_shared_slots(293);
  defaults.limited_since = clock_.now();
  write(keys::defaults("f"), kv::encode(defaults));
  EXPECT_THAT(lease(10), SizeIs(3));
}

TEST_F(SharedLimit, IsCountedAgainAfterDamage) {
  const QuietLog quiet;
  set_defaults("f", with_shared_slots(2));
  enqueue(std::vector(5, job_for("a")));
  std::vector<Job> held = lease(5);

  for (const std::string& key : {keys::shared_limit("f"), keys::shared_slot(job_for("a").path)}) {
    write(key, "\xff");
    complete({held.back()});
    const std::vector<Job> next = lease(5);
    ASSERT_THAT(next, SizeIs(1));
    held.back() = next[0];
  }
}

TEST_F(SharedLimit, LeavesNothingBehindOnceItIsCleared) {
  set_defaults("f", with_shared_slots(1));
  enqueue({job_for("a"), job_for("b")});
  const std::vector<Job> held = lease(2);

  set_defaults("f", {});
  complete(held);
  complete(lease(2));
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_F(SharedLimit, LeavesNothingBehindIfItIsClearedBeforeItsCountBegan) {
  enqueue({job_for("a")});
  const Job held = lease_one();

  FunctionDefaults defaults = with_shared_slots(1);
  defaults.limited_since = clock_.now();
  write(keys::defaults("f"), kv::encode(defaults));
  enqueue({job_for("a")});  // This records the account's slot.

  set_defaults("f", {});
  complete({held});
  complete(lease(1));
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_F(SharedLimit, StopsHoldingALineThatHasEmptied) {
  set_defaults("f", with_shared_slots(1));
  enqueue({job_for("a")});
  const Job first = lease_one();
  enqueue({job_for("b", "f", "", "cancelled")});
  EXPECT_THAT(lease(), IsEmpty());

  must(run(service_->cancel({"b", "cancelled"})));
  complete({first});
  enqueue({job_for("c")});
  EXPECT_THAT(lease(), SizeIs(1));
}

TEST_F(SharedLimit, SharesOneSlotByWeightAcrossWorkerGroups) {
  set_defaults("f", with_shared_slots(1));
  add_backlog("a", 1);
  add_backlog("b", 1);
  add_backlog("c", 2);

  std::map<std::string, int> jobs_run = run_jobs(200, {{"f"}, {"f", "g"}, {}});
  EXPECT_NEAR(jobs_run["a"], 50, 4);
  EXPECT_NEAR(jobs_run["b"], 50, 4);
  EXPECT_NEAR(jobs_run["c"], 100, 4);
}

TEST_F(SharedLimit, SharesARateByWeight) {
  set_defaults("f", {.shared_limits = {.rate = RateLimit{.limit = 10, .period = 1s, .burst = 1}}});
  add_backlog("a", 1);
  add_backlog("b", 3);
  EXPECT_NEAR(run_jobs(200)["a"], 50, 4);
}

TEST_F(SharedLimit, ServesAQuietAccountNext) {
  set_defaults("f", with_shared_slots(1));
  add_backlog("a", 1);
  add_backlog("b", 1);
  run_jobs(20);

  enqueue({job_for("quiet")});
  EXPECT_EQ(run_jobs(2)["quiet"], 1);
}

TEST_F(SharedLimit, KeepsASlotOnlyBrieflyForAPoolWhoseWorkersHaveGone) {
  set_defaults("f", with_shared_slots(1));
  add_backlog("a", 1);
  enqueue({job_for("b")});
  move("b", open_shard("default", "other"));
  run_jobs(2);

  const std::vector<Job> held = lease(2);
  EXPECT_THAT(must(run(service_->lease({.pool = "other"}))), IsEmpty());
  pass(5s);
  complete(held);
  run_jobs(1);  // The two claims are level, so this pool need not wait yet.

  EXPECT_THAT(lease(), IsEmpty());
  pass(250ms);
  EXPECT_THAT(lease(), SizeIs(1));
}

TEST_F(SharedLimit, CostsTheSameForAFreedSlotAtAnyNumberOfAccounts) {
  set_defaults("f", with_shared_slots(1));
  flood(20, job_of_own_account);
  run_jobs(2);
  const std::size_t with_few = cost_of([&] { run_jobs(5); });

  flood(2000, job_of_own_account);
  EXPECT_LE(cost_of([&] { run_jobs(5); }), 2 * with_few);
}

TEST_F(SharedLimit, IsRefusedOutOfRange) {
  EXPECT_THAT(run(service_->update_defaults("f", replace_with(with_shared_slots(0)))),
              FailsWith(Code::kInvalidArgument, "concurrency"));
}

class SharedLimitOnServers : public JoinedServers {
 protected:
  // Two accounts are on one server, and each of the other servers has one with a higher weight.
  void expect_shares_by_weight(const JobLimits& limits) {
    await(cluster_.service(0).update_defaults(
        "f", replace_with(FunctionDefaults{.shared_limits = limits})));

    std::map<std::string, double> weights;
    for (const auto& [server, weight] : {std::pair{0, 1.0}, {0, 1.0}, {1, 2.0}, {2, 4.0}}) {
      const std::string account = add_account(shards_of(server)[0]);
      await(cluster_.service(0).update_account(account,
                                               replace_with(AccountSettings{.weight = weight})));
      enqueue(0, std::vector(300, job_for(account)));
      job_times_[account] = 200ms;
      weights[account] = weight;
    }
    for (std::size_t worker = 0; worker < 2 * kServers; ++worker) {
      cluster_.spawn(work(worker % kServers));
    }

    // Either limit allows at most 200 jobs in this time, and one at each end.
    pass(4s);
    time_by_account_.clear();
    completed_ = 0;
    pass(40s);
    EXPECT_THAT(completed_, ::testing::AllOf(::testing::Ge(140), ::testing::Le(202)));

    for (const auto& [account, weight] : weights) {
      const double share = time_by_account_[account] / (200.0ms * completed_);
      EXPECT_NEAR(share, weight / 8, 0.04) << account;
    }
  }
};

TEST_F(SharedLimitOnServers, SharesOneSlotByWeight) {
  expect_shares_by_weight({.concurrency = 1});
}

TEST_F(SharedLimitOnServers, SharesARateByWeight) {
  expect_shares_by_weight({.rate = RateLimit{.limit = 5, .period = 1s, .burst = 1}});
}

}  // namespace
}  // namespace levee::queue
