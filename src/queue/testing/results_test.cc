#include "queue/testing/harness.h"

// What a report can carry: a result, progress, and jobs to enqueue.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

// No two of its chunks are alike.
std::string json_of_size(std::size_t size) {
  std::string text(size, '"');
  for (std::size_t index = 1; index + 1 < size; ++index) {
    text[index] = static_cast<char>('a' + index % 23);
  }
  return text;
}

NewJob follow_up(std::string id, std::vector<std::string> after = {}) {
  NewJob job = job_for("", "next", "", std::move(id));
  job.after = std::move(after);
  return job;
}

TEST_P(QueueConformance, AResultCanBeReadForADay) {
  for (const std::size_t size : {2UZ, 1024UZ, 1025UZ, kMaxResultBytes}) {
    enqueue({job_for("a")});
    const Job job = lease_one();
    must(report(job, Complete{.result = json_of_size(size)}));
    must(report(job, Complete{.result = "\"repeated\""}));

    restart();
    pass(kIdRetention - 1ms);
    EXPECT_TRUE(find("a", job.id).result == json_of_size(size)) << size;
    pass(1ms);
    EXPECT_THAT(leftovers_and_problems(), IsEmpty());
  }
}

TEST_P(QueueConformance, ProgressReachesTheNextAttemptAndGoesAtTheEnd) {
  enqueue({job_for("a", "f", "", "j")});
  const Job first = lease_one();
  must(report(first, Extend{1s, json_of_size(kMaxProgressBytes)}));
  must(report(first, Extend{1s}));
  EXPECT_TRUE(find("a", "j").progress == json_of_size(kMaxProgressBytes));

  pass(1s);
  const Job second = lease_one();
  EXPECT_TRUE(second.progress == json_of_size(kMaxProgressBytes));
  EXPECT_FALSE(report(first, Extend{1s, "\"lost\""}));
  must(report(second, Release{.progress = "2"}));

  const Job third = lease_one();
  EXPECT_EQ(third.progress, "2");
  must(report(third, Fail{.permanent = true, .progress = json_of_size(2000)}));
  must(run(service_->redrive({.account = "a"})));

  const Job fourth = lease_one();
  EXPECT_EQ(fourth.progress, json_of_size(2000));
  complete({fourth});
  EXPECT_EQ(find("a", "j").progress, "");

  pass(kIdRetention);
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_P(QueueConformance, ABatchOfLargeResultsIsWrittenInSeveralTransactions) {
  enqueue(std::vector(12, job_for("a")));
  const std::vector<Job> jobs = lease(12);

  std::vector<Report> reports;
  reports.reserve(jobs.size());
  for (const Job& job : jobs) {
    reports.push_back({job.lease, Complete{.result = json_of_size(kMaxResultBytes)}});
  }
  for (const Result<>& result : must(run(service_->report(std::move(reports))))) {
    must(result);
  }
  EXPECT_EQ(find("a", jobs.at(11).id).result.size(), kMaxResultBytes);
}

TEST_P(QueueConformance, ACompletionEnqueuesItsJobsOnce) {
  enqueue({job_for("a")});
  const Job job = lease_one();
  const Complete completion{
      .enqueue = {follow_up("last", {"first"}), follow_up("first", {job.id}), follow_up("")}};

  must(report(job, completion));
  must(report(job, completion));
  EXPECT_EQ(counts("a"), (Counts{.ready = 2, .blocked = 1}));

  complete(lease(10));
  EXPECT_THAT(ids_of(lease(10)), ElementsAre("last"));
}

TEST_P(QueueConformance, ARefusedJobFailsItsCompletionAndChangesNothing) {
  enqueue({job_for("a", "f", "", "j")});
  const Job job = lease_one();
  const auto complete_with = [&](NewJob last) {
    return report(job, Complete{.result = "1", .enqueue = {follow_up("x"), std::move(last)}});
  };

  EXPECT_THAT(complete_with(follow_up("j")), FailsWith(Code::kFailedPrecondition, "belongs to"));
  EXPECT_THAT(complete_with(job_for("", "other", "", "x")),
              FailsWith(Code::kFailedPrecondition, "belongs to"));
  EXPECT_THAT(complete_with(follow_up("y", {"nobody"})), FailsWith(Code::kNotFound, "nobody"));

  set("a", {.max_backlog = 1});
  EXPECT_THAT(complete_with(follow_up("y")), FailsWith(Code::kResourceExhausted, "max_backlog"));
  EXPECT_EQ(counts("a"), (Counts{.leased = 1}));
  EXPECT_EQ(find("a", "j").result, "");

  must(complete_with(follow_up("x")));
  EXPECT_THAT(lease(10), SizeIs(1));
}

TEST_F(QueueInMemory, WhatIsTooLargeForAReportIsRefusedByName) {
  enqueue({job_for("a")});
  const Job job = lease_one();
  const auto expect_invalid = [&](ReportAction action, const std::string& cause) {
    EXPECT_THAT(run(service_->report({{job.lease, std::move(action)}})),
                FailsWith(Code::kInvalidArgument, cause));
  };

  const std::string progress = json_of_size(kMaxProgressBytes + 1);
  expect_invalid(Extend{1s, progress}, "progress must be at most");
  expect_invalid(Release{.progress = progress}, "progress must be at most");
  expect_invalid(Fail{.progress = progress}, "progress must be at most");
  expect_invalid(Complete{json_of_size(kMaxResultBytes + 1)}, "result must be at most");

  NewJob large = follow_up("");
  large.payload.bytes = json_of_size(kMaxPayloadBytes);
  expect_invalid(Complete{.enqueue = std::vector(5, large)}, "payloads in enqueue");
  expect_invalid(Complete{.enqueue = std::vector(101, follow_up(""))}, "jobs in enqueue");
  expect_invalid(Complete{.enqueue = {job_for("", "")}}, "enqueue[0]: function");

  complete({job});
}

}  // namespace
}  // namespace levee::queue
