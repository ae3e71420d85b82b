#include "queue/testing/harness.h"

// What an account's `max_backlog` refuses, and what it never does.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;

TEST_P(QueueConformance, AFullBacklogRefusesOnlyItsAccountsNewJobs) {
  set("a", {.max_backlog = 2});
  NewJob debounced = job_for("a", "g");
  debounced.debounce = Debounce{.key = "k", .period = 1h};
  const NewJob chosen = job_for("a", "f", "", "j");

  const auto results = must(
      run(service_->enqueue({chosen, debounced, job_for("a"), job_for("b"), chosen, debounced})));
  EXPECT_THAT(results.at(2), FailsWith(Code::kResourceExhausted, "max_backlog of 2"));
  EXPECT_TRUE(results.at(3));
  EXPECT_TRUE(must(results.at(4)).duplicate);
  EXPECT_TRUE(must(results.at(5)).debounced);
  EXPECT_EQ(counts("a"), (Counts{.scheduled = 1, .ready = 1}));
}

TEST_P(QueueConformance, RetriesReleasesAndRedrivesGoPastAFullBacklog) {
  enqueue(std::vector(3, job_for("a")));
  const std::vector<Job> jobs = lease(3);
  set("a", {.max_backlog = 1});
  enqueue({job_for("a")});

  must(report(jobs.at(0), Fail{.retry_in = 0s}));
  must(report(jobs.at(1), Release{}));
  must(report(jobs.at(2), Fail{.permanent = true}));
  must(run(service_->redrive({.account = "a"})));
  EXPECT_EQ(counts("a"), (Counts{.ready = 4}));

  lease(3);
  EXPECT_FALSE(must(run(service_->enqueue({job_for("a")}))).at(0));
  lease(1);
  EXPECT_TRUE(must(run(service_->enqueue({job_for("a")}))).at(0));
}

// The last job needs no room, and is in a later slice of the batch than the first refusal.
TEST_F(QueueInMemory, AMessagesJobDoesNotOvertakeOneThatWasRefused) {
  set("a", {.max_backlog = 1});
  std::vector<NewJob> jobs;
  jobs.reserve(kMaxBatch);
  for (std::size_t index = 0; index < kMaxBatch; ++index) {
    jobs.push_back(job_for("a", "f", "", std::to_string(index)));
    jobs.back().message = JobMessage{.channel = "c", .ids = {1}};
  }
  jobs.front().debounce = jobs.back().debounce = Debounce{.key = "k", .period = 1h};

  const auto results = must(run(service_->enqueue(jobs)));
  EXPECT_TRUE(results.front());
  EXPECT_THAT(results.back(), FailsWith(Code::kResourceExhausted, "max_backlog"));
}

}  // namespace
}  // namespace levee::queue
