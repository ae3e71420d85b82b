#include "queue/testing/harness.h"

// Jobs that wait for other jobs.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

NewJob job_named(std::string id, std::vector<std::string> after = {}) {
  NewJob job = job_for("a", "f", "", std::move(id));
  job.after = std::move(after);
  return job;
}

TEST_P(QueueConformance, AJobIsBlockedUntilAllItsPrerequisitesHaveCompleted) {
  EXPECT_THAT(enqueue({job_named("last", {"x", "y", "x"}), job_named("x"), job_named("y")}),
              ElementsAre("last", "x", "y"));
  EXPECT_EQ(counts("a"), (Counts{.ready = 2, .blocked = 1}));
  EXPECT_THAT(find("a", "last").after, ElementsAre("x", "y"));

  const std::vector<Job> jobs = lease(10);
  ASSERT_THAT(ids_of(jobs), ElementsAre("x", "y"));
  complete({jobs[0]});
  must(report(jobs[1], Fail{.permanent = true}));
  restart();
  EXPECT_EQ(find("a", "last").blocked_by, 1);
  EXPECT_THAT(lease(), IsEmpty());

  must(run(service_->redrive({.account = "a"})));
  complete({lease_one()});
  const Job last = lease_one();
  EXPECT_EQ(last.id, "last");

  complete({last});
  pass(kIdRetention);
  wait_until([&] { return leftovers_and_problems().empty(); });
}

TEST_P(QueueConformance, ACompletionReleasesManyDependentsInPieces) {
  constexpr std::int64_t kDependents = 400;
  enqueue({job_named("first")});
  enqueue(std::vector(kDependents, job_named("", {"first"})));

  complete({lease_one()});
  restart();
  wait_until([&] { return counts("a") == Counts{.ready = kDependents}; });
}

TEST_P(QueueConformance, ACancelReachesAWholeChainAndLaterDependents) {
  enqueue({job_named("1"), job_named("2", {"1"}), job_named("3", {"2"})});
  must(run(service_->cancel({"a", "1"})));

  // The ID's new job is not the one that the others wait for.
  enqueue({job_named("1")});
  complete({lease_one()});

  wait_until([&] { return find("a", "3").state == JobState::kCancelled; });
  EXPECT_THAT(find("a", "3").last_error, HasSubstr("prerequisite '2' was cancelled"));
  EXPECT_EQ(find("a", enqueue({job_named("4", {"3"})}).at(0)).state, JobState::kCancelled);
  EXPECT_EQ(counts("a"), Counts{});
}

TEST_P(QueueConformance, AReleasedJobKeepsItsOwnTime) {
  NewJob later = job_named("later", {"first"});
  later.delay = 1h;
  enqueue({job_named("first"), later});

  complete({lease_one()});
  EXPECT_EQ(counts("a"), (Counts{.scheduled = 1}));
  pass(1h);
  EXPECT_EQ(lease_one().id, "later");
}

TEST_P(QueueConformance, AJobThatLeftNoRecordCountsAsCompletedInItsOwnAccount) {
  const std::string id = enqueue({job_for("a")}).at(0);
  complete({lease_one()});

  NewJob stranger = job_named("", {id});
  stranger.path.account = "b";
  const auto results =
      must(run(service_->enqueue({job_named("", {id}), job_named("", {"typo"}), stranger})));
  EXPECT_TRUE(results.at(0));
  EXPECT_THAT(results.at(1), FailsWith(Code::kNotFound, "after: account 'a' has no job 'typo'"));
  EXPECT_THAT(results.at(2), FailsWith(Code::kNotFound, "has no job"));
  EXPECT_THAT(lease(10), SizeIs(1));
}

TEST_F(QueueInMemory, ACycleRefusesItsBatchAndIsNamed) {
  EXPECT_THAT(run(service_->enqueue({job_named("w", {"x"}), job_named("x", {"y"}),
                                     job_named("y", {"x"}), job_named("z")})),
              FailsWith(Code::kInvalidArgument, "cycle: 'x' after 'y' after 'x'"));
  EXPECT_THAT(run(service_->enqueue({job_named("x", {"x"})})),
              FailsWith(Code::kInvalidArgument, "cycle"));
  EXPECT_EQ(counts("a"), Counts{});
}

TEST_F(QueueInMemory, TheFirstOfTwoJobsWithOneIdCountsEvenIfItHasToWait) {
  enqueue({job_named("x", {"y"}), job_named("x"), job_named("y")});
  EXPECT_EQ(find("a", "x").state, JobState::kBlocked);
}

}  // namespace
}  // namespace levee::queue
