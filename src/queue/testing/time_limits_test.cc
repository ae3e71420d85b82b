#include "queue/testing/harness.h"

// An attempt's timeout, and the expiry of a job that has not started.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

NewJob job_with_timeout(Duration timeout) {
  NewJob job = job_for("a", "f", "", "j");
  job.timeout = timeout;
  return job;
}

NewJob job_expiring_at(Time expires_at, std::string id = "j") {
  NewJob job = job_for("a", "f", "", std::move(id));
  job.expires_at = expires_at;
  return job;
}

TEST_P(QueueConformance, AnAttemptTimesOutHoweverItIsExtended) {
  set("a", "f", {.backoff = Backoff{.initial = 5s, .jitter = 0}});
  enqueue({job_with_timeout(1min)});
  const Time deadline = clock_.now() + 1min;
  const Job first = lease_one();

  must(report(first, Extend{1h}));
  EXPECT_EQ(find("a", "j").lease_expires_at, deadline);

  restart();
  pass(1min);
  EXPECT_THAT(lease(), IsEmpty());
  EXPECT_EQ(find("a", "j").last_error, "timed out after 60000 ms");
  EXPECT_THAT(report(first, Complete{}), FailsWith(Code::kFailedPrecondition, "timed out"));

  pass(5s);
  const Job second = lease_one();
  EXPECT_EQ(second.attempt, 2);
  complete({second});

  pass(kIdRetention);
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_P(QueueConformance, ALeaseThatEndsBeforeItsTimeoutHasExpired) {
  enqueue({job_with_timeout(1h)});
  lease_one();
  pass(kDefaultLease);
  EXPECT_EQ(lease_one().last_error, "the lease expired");
}

TEST_P(QueueConformance, AJobsOwnTimeoutGoesBeforeItsFunctions) {
  set_defaults("f", {.defaults = {.max_attempts = 1, .timeout = 2s}});
  enqueue({job_with_timeout(10s), job_for("a", "f", "", "plain")});

  const std::vector<Job> jobs = lease(2);
  EXPECT_EQ(jobs.at(0).timeout, 10s);
  EXPECT_EQ(jobs.at(1).lease_expires_at, clock_.now() + 2s);

  set_defaults("f", {.defaults = {.max_attempts = 1}});
  pass(2s);
  EXPECT_THAT(lease(), IsEmpty());
  EXPECT_EQ(find("a", "plain").last_error, "timed out after 2000 ms");
  EXPECT_EQ(counts("a"), (Counts{.leased = 1, .dead = 1}));
}

TEST_P(QueueConformance, EachLeaseHasATimeoutOfItsOwn) {
  enqueue({job_with_timeout(10s)});
  for (int step = 0; step < 3; ++step) {
    const Job job = lease_one();
    EXPECT_EQ(job.attempt, 1);

    pass(9s);
    must(report(job, Release{1h}));
    pass(1h + 1ms);
  }
}

TEST_P(QueueConformance, AJobThatHasNotStartedDiesAtItsExpiry) {
  NewJob delayed = job_expiring_at(clock_.now() + 1min, "delayed");
  delayed.delay = 1h;
  enqueue({job_expiring_at(clock_.now() + 1min), delayed});
  restart();

  pass(1min - 1ms);
  EXPECT_EQ(counts("a"), (Counts{.scheduled = 1, .ready = 1}));
  wait_until([&] { return counts("a") == Counts{.dead = 2}; });
  EXPECT_EQ(find("a", "j").last_error, "expired before it started");

  EXPECT_EQ(must(run(service_->redrive({.account = "a"}))), 2);
  pass(1h);
  complete(lease(2));
  pass(kIdRetention);
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_P(QueueConformance, AnExpiredJobNeverStartsAndKeepsNoSlot) {
  set("a", {.concurrency = 1});
  flood(500, [&](std::size_t index) {
    return job_expiring_at(clock_.now() - 1s, std::to_string(index));
  });
  enqueue({job_for("a", "f", "", "live")});

  std::vector<Job> started;
  wait_until([&] {
    std::ranges::move(lease(10), std::back_inserter(started));
    return counts("a") == Counts{.leased = 1, .dead = 500};
  });
  EXPECT_THAT(ids_of(started), ElementsAre("live"));
}

TEST_P(QueueConformance, AJobThatHasStartedOrEndedNoLongerExpires) {
  enqueue({job_expiring_at(clock_.now() + 1s), job_expiring_at(clock_.now() + 1s, "cancelled")});
  must(run(service_->cancel({"a", "cancelled"})));
  must(report(lease_one(), Fail{.retry_in = 1min}));

  pass(1min + 1ms);
  complete({lease_one()});
  EXPECT_EQ(find("a", "cancelled").state, JobState::kCancelled);

  pass(kIdRetention);
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_P(QueueMoves, TimeoutsAndExpiriesMoveWithTheirAccount) {
  NewJob running = job_with_timeout(1h);
  running.max_attempts = 1;
  enqueue({running, job_expiring_at(clock_.now() + 1h, "waiting")});
  must(report(lease_one(), Extend{2h}));

  move("a", kGoldShard);
  pass(1h);
  wait_until([&] { return account("a").counts == Counts{.dead = 2}; });
  EXPECT_EQ(find("a", "j").last_error, "timed out after 3600000 ms");
  EXPECT_EQ(find("a", "waiting").last_error, "expired before it started");
}

TEST_F(QueueInMemory, ATimeoutMustBeWithinItsBounds) {
  for (const Duration timeout : {Duration(0), kMaxTimeout + 1ms}) {
    EXPECT_THAT(run(service_->enqueue({job_with_timeout(timeout)})),
                FailsWith(Code::kInvalidArgument, "timeout_ms"));
  }
}

}  // namespace
}  // namespace levee::queue
