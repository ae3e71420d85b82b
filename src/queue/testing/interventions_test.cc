#include "queue/testing/harness.h"

// Changing a job, waiting for one, and cancelling many.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST_P(QueueConformance, AWaitingJobTakesANewPayloadPriorityOrTime) {
  for (const char* const id : {"1", "2", "3", "4"}) {
    enqueue({job_for("a", "f", "", id)});
    pass(1ms);
  }
  const std::string payload(5000, '7');
  must(run(service_->edit({"a", "1"}, {.payload = Payload{payload}})));
  must(run(service_->edit({"a", "2"}, {.delay = 1h})));
  must(run(service_->edit({"a", "4"}, {.priority = 1})));
  EXPECT_EQ(counts("a"), (Counts{.scheduled = 1, .ready = 3}));

  const std::vector<Job> jobs = lease(10);
  ASSERT_THAT(ids_of(jobs), ElementsAre("4", "1", "3"));
  EXPECT_EQ(jobs[1].payload.bytes, payload);
  EXPECT_THAT(run(service_->edit({"a", "1"}, {.priority = 2})),
              FailsWith(Code::kFailedPrecondition, "is running"));

  must(report(jobs[2], Fail{.retry_in = 1h}));
  must(run(service_->edit({"a", "3"}, {.delay = 0s})));
  must(run(service_->edit({"a", "2"}, {.delay = 0s})));
  EXPECT_EQ(counts("a"), (Counts{.ready = 2, .leased = 2}));
}

TEST_P(QueueConformance, AWaitEndsWithItsJobOrItsTime) {
  const std::vector<std::string> ids = enqueue({job_for("a"), job_for("a")});
  const std::vector<Job> jobs = lease(2);
  EXPECT_EQ(must(run_with_clock(service_->wait_for({"a", ids[0]}, 1s))).state, JobState::kLeased);

  std::optional<Result<Job>> waited;
  loop_.spawn(keep_result(service_->wait_for({"a", ids[0]}, 5min), waited));
  must(report(jobs[0], Complete{.result = "42"}));
  wait_until([&] { return waited.has_value(); });
  EXPECT_EQ(must(*waited).result, "42");

  complete({jobs[1]});
  EXPECT_EQ(must(run(service_->wait_for({"a", ids[1]}, 5min))).state, JobState::kCompleted);
  EXPECT_THAT(run(service_->wait_for({"a", "typo"}, 5min)), FailsWith(Code::kNotFound, "no job"));
}

TEST_P(QueueConformance, ABulkCancelTakesWhatItSelectsAndCountsIt) {
  flood(600, [](std::size_t index) { return job_for("a", index % 2 == 0 ? "f" : "g"); });
  enqueue({job_for("b")});
  const Job running = lease(1, {"g"}).at(0);
  const auto cancel = [&](CancelRequest request) {
    request.account = "a";
    return run(service_->cancel_many(std::move(request)));
  };

  EXPECT_EQ(must(cancel({.filter = {.function = "f"}})), 300);
  EXPECT_EQ(must(cancel({.ids = {running.id, "typo"}, .state = JobState::kReady})), 0);
  EXPECT_EQ(must(cancel({.state = JobState::kReady})), 299);
  EXPECT_THAT(cancel({}), FailsWith(Code::kInvalidArgument, "set all to true"));
  EXPECT_EQ(must(cancel({.all = true})), 1);

  EXPECT_FALSE(report(running, Complete{}));
  EXPECT_EQ(lease_one().path.account, "b");
  EXPECT_THAT(lease(), IsEmpty());
}

TEST_P(QueueConformance, ABulkCancelKeepsToWhatItsPreviewCounted) {
  NewJob soon = job_for("a", "f", "", "1-soon");
  soon.delay = 1s;
  enqueue({soon, job_for("a", "f", "", "2"), job_for("a", "f", "", "3")});

  CancelRequest request{.account = "a", .state = JobState::kReady};
  const CancelPreview preview = must(run(service_->preview_cancel(request)));
  EXPECT_EQ(preview.jobs, 2);

  pass(2s);
  enqueue({job_for("a", "f", "", "0-late")});
  request.as_of = preview.as_of;
  EXPECT_EQ(must(run(service_->preview_cancel(request))).jobs, 2);

  request.limit = 1;
  EXPECT_EQ(must(run(service_->cancel_many(request))), 1);
  request.limit.reset();
  EXPECT_EQ(must(run(service_->cancel_many(request))), 1);
  EXPECT_THAT(ids_of(lease(10)), ElementsAre("1-soon", "0-late"));
}

TEST_P(QueueConformance, ACancelOfScheduledJobsSparesOneThatWasUnblockedMeanwhile) {
  NewJob blocked = job_for("a", "f", "", "blocked");
  blocked.after = {"first"};
  NewJob delayed = job_for("a", "f", "", "delayed");
  delayed.delay = 1s;
  enqueue({job_for("a", "f", "", "first"), blocked, delayed});

  CancelRequest request{.account = "a", .state = JobState::kScheduled};
  request.as_of = must(run(service_->preview_cancel(request))).as_of;
  const Job first = lease_one();
  pass(2s);
  complete({first});

  EXPECT_EQ(must(run(service_->cancel_many(request))), 1);
  EXPECT_THAT(ids_of(lease(10)), ElementsAre("blocked"));
}

}  // namespace
}  // namespace levee::queue
