#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

TEST_P(QueueConformance, ALimitOfTwoHoldsAcrossRestartsAndEarlierArrivals) {
  set("account", {.concurrency = 2});
  set("function", "f", {.limits = {.concurrency = 2}});
  set("key", "f", {.key_limits = {.concurrency = 2}});

  for (const std::string level : {"account", "function", "key"}) {
    SCOPED_TRACE(level);
    enqueue(std::vector(3, job_for(level, "f", "k")));
    const std::vector<Job> held = lease(10);
    ASSERT_THAT(held, SizeIs(2));

    NewJob earlier = job_for(level, "f", "k", "earlier");
    earlier.priority = 9;
    earlier.run_at = clock_.now() - 1h;
    enqueue({earlier});
    EXPECT_THAT(lease(10), IsEmpty());
    restart();
    EXPECT_THAT(lease(10), IsEmpty());

    complete({held[0]});
    EXPECT_THAT(ids_of(lease(10)), ElementsAre("earlier"));

    must(run(service_->cancel({level, held[1].id})));
    EXPECT_FALSE(report(held[1], Extend{1s}));
    EXPECT_THAT(lease(10), SizeIs(1));
  }
}

TEST_P(QueueConformance, AnAccountsNewLimitCountsTheJobsThatAreAlreadyRunning) {
  enqueue(std::vector(5, job_for("a", "f")));
  enqueue(std::vector(5, job_for("a", "g", "k")));
  const std::vector<Job> held = lease(4);

  set("a", {.concurrency = 5});
  EXPECT_THAT(lease(10), SizeIs(1));

  // Slots that are freed or taken while there is no limit count under the next one.
  set("a", {});
  complete(held);
  EXPECT_THAT(lease(1), SizeIs(1));
  set("a", {.concurrency = 3});
  EXPECT_THAT(lease(10), SizeIs(1));
  EXPECT_EQ(counts("a").leased, 3);
}

TEST_P(QueueConformance, KeyLimitsLeaveOtherKeysAndUnkeyedJobsAlone) {
  set("a", "f", {.key_limits = {.concurrency = 1}});
  for (const char* key : {"x", "y", ""}) {
    enqueue(std::vector(3, job_for("a", "f", key)));
  }
  EXPECT_THAT(lease(10), SizeIs(5));
}

TEST_P(QueueConformance, AStartedJobStaysFirstInASerialKeyUntilItDies) {
  set("a", "f", {.key_limits = {.concurrency = 1}, .max_attempts = 3});
  enqueue({job_for("a", "f", "k", "first"), job_for("a", "f", "k", "second")});
  must(report(lease_one(), Fail{.retry_in = 1min}));

  NewJob urgent = job_for("a", "f", "k", "urgent");
  urgent.priority = 9;
  enqueue({urgent});
  EXPECT_THAT(lease(), IsEmpty());

  pass(1min);
  EXPECT_EQ(lease_one().id, "first");
  pass(30s);
  EXPECT_THAT(lease(), IsEmpty());
  pass(1min);
  const Job last_try = lease_one();
  EXPECT_EQ(last_try.id, "first");
  must(report(last_try, Fail{}));

  must(run(service_->redrive({"a"})));
  for (const char* expected : {"urgent", "second", "first"}) {
    const std::vector<Job> jobs = lease(10);
    EXPECT_THAT(ids_of(jobs), ElementsAre(expected));
    complete(jobs);
  }
}

TEST_P(QueueConformance, ARateLimitGivesItsBurstAndThenItsRate) {
  const RateLimit rate{.limit = 10, .period = 1s, .burst = 3};
  set("function", "f", {.limits = {.rate = rate}});
  set("key", "f", {.key_limits = {.rate = rate}});

  for (const std::string level : {"function", "key"}) {
    SCOPED_TRACE(level);
    enqueue(std::vector(3, job_for(level, "f", "k")));
    complete(lease(10));

    // Running empty refills nothing.
    enqueue(std::vector(6, job_for(level, "f", "k")));
    restart();
    pass(99ms);
    EXPECT_THAT(lease(10), IsEmpty());

    for (const auto& [wait, expected] : {std::pair{1ms, 1}, {200ms, 2}, {5000ms, 3}}) {
      pass(wait);
      const std::vector<Job> jobs = lease(10);
      EXPECT_THAT(jobs, SizeIs(expected));
      complete(jobs);
    }
  }

  pass(300ms);
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_P(QueueConformance, APauseAtAnyLevelHoldsABacklogUntilItIsLifted) {
  enqueue(std::vector(10, job_for("a")));
  const std::vector<std::function<void(bool)>> levels = {
      [&](bool paused) { set("a", {.paused = paused}); },
      [&](bool paused) { set("a", "f", {.paused = paused}); },
      [&](bool paused) { set_defaults("f", {.paused = paused}); },
      [&](bool paused) { set_defaults("f", {.defaults = {.paused = paused}}); },
  };

  for (const auto& set_paused : levels) {
    set_paused(true);
    EXPECT_THAT(lease(), IsEmpty());
    set_paused(false);
    EXPECT_THAT(lease(), SizeIs(1));
  }
}

TEST_P(QueueConformance, ChangedKeyLimitsApplyToEveryWaitingKeyAtOnce) {
  constexpr std::size_t kKeys = 200;
  flood(6 * kKeys,
        [](std::size_t index) { return job_for("a", "f", std::to_string(index % kKeys)); });
  const auto lease_all = [&] {
    std::size_t count = 0;
    for (std::size_t more = 1; more > 0; count += more) {
      more = lease(kMaxBatch).size();
    }
    return count;
  };

  set_defaults("f", {.defaults = {.key_limits = {.concurrency = 1}}});
  EXPECT_EQ(lease_all(), kKeys);

  set_defaults("f", {.defaults = {.key_limits = {.concurrency = 2}}});
  EXPECT_EQ(lease_all(), kKeys);

  set("a", "f", {.key_limits = {.concurrency = 9, .rate = RateLimit{1, 24h, 1}}});
  EXPECT_EQ(lease_all(), kKeys);

  set("a", "f", {.key_limits = {.concurrency = 9, .rate = RateLimit{1, 1s, 1}}});
  restart();
  pass(1s);
  EXPECT_EQ(lease_all(), kKeys);

  set("a", "f", {.key_limits = {.concurrency = 9}});
  EXPECT_EQ(lease_all(), 2 * kKeys);
}

TEST_P(QueueConformance, ARefusedSettingChangesNothing) {
  const auto edit = [](AccountSettings& settings) {
    settings = {.weight = 0, .paused = true};
    return Result<>();
  };
  EXPECT_THAT(run(service_->update_account("a", edit)),
              FailsWith(Code::kInvalidArgument, "weight must be 0.001 to 1000000, got 0"));
  EXPECT_THAT(must(run(service_->accounts({}))).items, IsEmpty());
}

}  // namespace
}  // namespace levee::queue
