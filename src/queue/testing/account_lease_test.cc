#include "queue/testing/harness.h"

// Leases from one account.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class AccountLease : public TiersInMemory {
 protected:
  std::vector<Job> lease_from(const std::string& account, LeaseRequest request = {.max_jobs = 10}) {
    return must(run_with_clock(service_->lease_from(account, std::move(request))));
  }
};

TEST_F(AccountLease, TakesOnlyThatAccountsJobsInAnyTier) {
  enqueue({job_for("a"), job_for("a", "g"), job_for("b")});
  move("a", kGoldShard);

  const std::vector<Job> named = lease_from("a", {.functions = {"g"}, .max_jobs = 10});
  ASSERT_THAT(named, SizeIs(1));
  EXPECT_EQ(named[0].path.function, "g");
  complete(named);
  complete(lease_from("a"));

  const std::vector<Job> rest = lease(10);
  ASSERT_THAT(rest, SizeIs(1));
  EXPECT_EQ(rest[0].path.account, "b");
  complete(rest);
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_F(AccountLease, FunctionsTakeTurns) {
  for (const char* const function : {"f", "g", "h"}) {
    enqueue(std::vector(3, job_for("a", function)));
  }

  std::vector<std::string> functions;
  for (const std::int64_t max_jobs : {1, 1, 4}) {
    for (const Job& job : lease_from("a", {.max_jobs = max_jobs})) {
      functions.push_back(job.path.function);
    }
  }
  EXPECT_THAT(functions, ElementsAre("f", "g", "h", "f", "g", "h"));
}

TEST_F(AccountLease, FindsAFunctionAmongMany) {
  flood(600, [](std::size_t index) { return job_for("a", fmt::format("{:03}", index)); });
  EXPECT_THAT(lease_from("a", {.functions = {"599"}}), SizeIs(1));
}

TEST_F(AccountLease, KeepsLimitsAndPauses) {
  enqueue(std::vector(10, job_for("a")));
  set("a", {.paused = true});
  EXPECT_THAT(lease_from("a"), IsEmpty());
  set("a", {.concurrency = 2});
  EXPECT_THAT(lease_from("a"), SizeIs(2));

  set("a", AccountSettings{});
  set_defaults("f", {.paused = true});
  EXPECT_THAT(lease_from("a"), IsEmpty());
  set_defaults("f", {.shared_limits = {.concurrency = 3}});
  EXPECT_THAT(lease_from("a"), SizeIs(1));

  set_defaults("f", {});
  set("a", "f", {.limits = {.concurrency = 5}});
  EXPECT_THAT(lease_from("a"), SizeIs(2));
}

TEST_F(AccountLease, WaitsForAJobThatBecomesReady) {
  enqueue({job_for("a")});
  ASSERT_THAT(lease_from("a", {.duration = 2s}), SizeIs(1));
  EXPECT_EQ(lease_from("a", {.wait = 60s}).at(0).attempt, 2);
}

TEST_F(AccountLease, AnAbandonedClaimDoesNotStarveIt) {
  set_defaults("f", {.shared_limits = {.concurrency = 1}});
  enqueue({job_for("b"), job_for("b")});
  const Job held = lease_one();
  ASSERT_THAT(lease(), IsEmpty());

  enqueue({job_for("a")});
  complete({held});
  EXPECT_THAT(lease_from("a"), SizeIs(1));
}

TEST_F(AccountLease, GetsOneAccountsPartOfASharedLimit) {
  set_defaults("f", {.shared_limits = {.concurrency = 1}});
  for (const char* const account : {"b", "c", "d"}) {
    enqueue(std::vector(60, job_for(account)));
  }
  std::vector<Job> held = lease();
  enqueue(std::vector(60, job_for("a")));

  int own_turns = 0;
  for (int turn = 0; turn < 60; ++turn) {
    ASSERT_THAT(lease(), IsEmpty());
    ASSERT_THAT(lease_from("a"), IsEmpty());
    pass(100ms);
    complete(held);

    held = lease();
    if (held.empty()) {
      held = lease_from("a");
      ++own_turns;
    }
    ASSERT_THAT(held, SizeIs(1));
  }

  // The pool's workers serve "a" too, so the line has four accounts.
  EXPECT_NEAR(own_turns, 12, 4);
}

}  // namespace
}  // namespace levee::queue
