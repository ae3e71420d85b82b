#include "queue/testing/harness.h"

// What a worker hears when the lease that it reports on is no longer, or never was, good here.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

const std::vector<ReportAction> kEveryAction = {Extend{1h}, Complete{}, Fail{}, Release{}};

void expect_refused(QueueHarness& queue, const Job& job, const std::string& reason) {
  for (const auto& action : kEveryAction) {
    EXPECT_THAT(queue.report(job, action), FailsWith(Code::kFailedPrecondition, reason))
        << "action " << action.index();
  }
}

Job without_queue_in_token(Job job) {
  LeaseToken token = must(LeaseToken::parse(job.lease));
  token.queue.reset();
  job.lease = token.to_text();
  return job;
}

TEST_P(QueueConformance, ACancelledJobKeepsEachSlotUntilItsWorkerIsTold) {
  set("by account", {.concurrency = 1});
  set("by function", "f", {.limits = {.concurrency = 1}});
  set("by key", "f", {.key_limits = {.concurrency = 1}});

  for (const std::string account : {"by account", "by function", "by key"}) {
    for (const auto& action : kEveryAction) {
      enqueue(std::vector(2, job_for(account, "f", "k")));
      const Job cancelled = lease_one();
      must(run(service_->cancel({account, cancelled.id})));

      EXPECT_THAT(lease(), IsEmpty()) << account;
      EXPECT_EQ(counts(account), (Counts{.ready = 1, .leased = 1}));
      EXPECT_EQ(must(run(service_->jobs({account}))).items.size(), 1);

      EXPECT_THAT(report(cancelled, action), FailsWith(Code::kFailedPrecondition, "cancelled"));
      complete({lease_one()});
      expect_refused(*this, cancelled, "cancelled");
    }
  }

  pass(kIdRetention);
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_P(QueueConformance, ACancelledJobKeepsItsSlotUntilItsLeaseExpires) {
  set("a", {.concurrency = 1});
  enqueue({job_for("a", "f", "", "x")});
  const Job cancelled = lease_one();
  must(run(service_->cancel({"a", "x"})));
  enqueue({job_for("a", "f", "", "x")});

  restart();
  pass(kDefaultLease - 1ms);
  EXPECT_THAT(lease(), IsEmpty());
  pass(1ms);
  const Job successor = lease_one();
  EXPECT_EQ(successor.attempt, 1);

  expect_refused(*this, cancelled, "cancelled");
  EXPECT_EQ(find("a", "x").lease_expires_at, successor.lease_expires_at);
  EXPECT_EQ(counts("a"), (Counts{.leased = 1}));
}

TEST_P(QueueConformance, AnExpiredLeaseStaysLostAfterAnotherWorkerCompletesItsJob) {
  for (const std::string id : {"", "chosen"}) {
    enqueue({job_for("a", "f", "", id)});
    const Job expired = lease_one();
    pass(kDefaultLease);
    const Job second = lease_one();
    complete({second});

    expect_refused(*this, expired, "expired");
    complete({second});
    EXPECT_THAT(report(second, Extend{1s}), FailsWith(Code::kFailedPrecondition, "has ended"));
    EXPECT_THAT(report(second, Fail{}), FailsWith(Code::kFailedPrecondition, "has ended"));
    EXPECT_THAT(report(second, Release{}), FailsWith(Code::kFailedPrecondition, "has ended"));
  }

  pass(kIdRetention);
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_P(QueueConformance, ALeaseFromAnotherQueueIsItsItemsError) {
  enqueue({job_for("a")});
  const Job own = lease_one();

  LeaseToken token = must(LeaseToken::parse(own.lease));
  ++*token.queue;
  ++token.number;
  const Job foreign{.lease = token.to_text()};
  expect_refused(*this, foreign, "another queue");

  const auto results =
      must(run(service_->report({{foreign.lease, Complete{}}, {own.lease, Complete{}}})));
  EXPECT_FALSE(results.at(0));
  EXPECT_TRUE(results.at(1));
  expect_refused(*this, foreign, "another queue");
}

TEST_P(QueueConformance, ATokenThatNamesNoQueueIsGoodOnlyWhereItsJobIs) {
  enqueue({job_for("a")});
  const Job own = without_queue_in_token(lease_one());

  must(report(own, Extend{1min}));
  complete({own, own});
  expect_refused(*this, {.lease = LeaseToken{{"a", "elsewhere"}, 1}.to_text()}, "is lost");
}

TEST_P(QueueMoves, RevokedLeasesMoveWithTheirAccountAndTheirSlots) {
  set("a", {.concurrency = 2});
  const std::vector<std::string> ids = enqueue(std::vector(4, job_for("a")));
  const std::vector<Job> cancelled = lease(2);
  for (const Job& job : cancelled) {
    must(run(service_->cancel({"a", job.id})));
  }

  move("a", kGoldShard);
  EXPECT_THAT(lease(), IsEmpty());
  expect_refused(*this, cancelled.at(0), "cancelled");
  const std::vector<Job> next = lease(2);
  EXPECT_THAT(ids_of(next), ElementsAre(ids[2]));
  complete(next);

  pass(kDefaultLease);
  complete({lease_one()});
  pass(kIdRetention);
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

}  // namespace
}  // namespace levee::queue
