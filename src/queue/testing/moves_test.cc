#include "queue/testing/audit.h"
#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::vector<std::string> traces_in(QueueHarness& queue, kv::Kv& kv, const std::string& account) {
  std::vector<std::string> traces;
  must(queue.run(kv.read([&](kv::Reader& reader) { traces = traces_of(reader, account); })));
  return traces;
}

// All that clients can see of an account's jobs.
std::vector<std::string> describe_jobs(QueueHarness& queue, Service& service) {
  std::vector<std::string> descriptions;
  for (const Job& job : must(queue.run_with_clock(service.jobs({"mover"}))).items) {
    descriptions.push_back(fmt::format(
        "{} {} {} {} {} {} {} {} {}", job.id, job.key, std::to_underlying(job.state), job.priority,
        job.attempt, job.run_at.time_since_epoch().count(), job.last_error,
        job.lease_expires_at.value_or(Time()).time_since_epoch().count(),
        std::hash<std::string>{}(job.payload.bytes)));
  }
  return descriptions;
}

TEST_P(QueueMoves, JobsKeepTheirIdsTimesAttemptsAndOrderInAnotherDatabase) {
  enqueue({job_for("mover", "f", "", "done"), job_for("mover", "f", "", "dead"),
           job_for("mover", "f", "", "retried"), job_for("mover", "f", "", "held")});
  const std::vector<Job> leased = lease(4);
  complete({leased[0]});
  must(report(leased[1], Fail{.error = "for good", .permanent = true}));
  must(report(leased[2], Fail{.error = "once", .retry_in = 1h}));

  std::vector<NewJob> waiting{job_for("mover", "f", "", "z"), job_for("mover", "f", "", "a"),
                              job_for("mover", "f", "", "urgent")};
  waiting[1].payload = {std::string(kMaxPayloadBytes, 'p')};
  waiting[2].priority = 5;
  enqueue(waiting);

  const std::vector<std::string> before = describe_jobs(*this, *service_);
  move("mover", kGoldShard);
  EXPECT_EQ(describe_jobs(*this, *service_), before);
  EXPECT_EQ(account("mover").tier, kGold);
  EXPECT_EQ(counts("mover"), (Counts{.scheduled = 1, .ready = 3, .leased = 1, .dead = 1}));
  EXPECT_THAT(traces_in(*this, *kv_, "mover"), IsEmpty());

  const auto again = must(run(service_->enqueue({job_for("mover", "f", "", "done")})));
  EXPECT_TRUE(must(again[0]).duplicate);
  complete({leased[3]});
  EXPECT_THAT(ids_of(lease(10)), ElementsAre("urgent", "z", "a"));
  EXPECT_EQ(must(run(service_->redrive({"mover"}))), 1);
}

TEST_P(QueueMoves, SettingsAndWhatIsUsedOfLimitsGoAlong) {
  const FunctionSettings limited{.limits = {.rate = RateLimit{1, 1h, 1}}};
  set("mover", {.weight = 3, .concurrency = 2});
  set("mover", "rated", limited);
  enqueue(std::vector(2, job_for("mover", "rated")));
  enqueue(std::vector(3, job_for("mover", "free")));
  ASSERT_EQ(lease(2, {"rated"}).size(), 1);

  move("mover", kGoldShard);
  EXPECT_EQ(account("mover").settings, (AccountSettings{.weight = 3, .concurrency = 2}));
  EXPECT_EQ(must(run(service_->function(job_for("mover", "rated").path))), limited);
  EXPECT_THAT(lease(2, {"rated"}), IsEmpty());
  EXPECT_EQ(lease(3, {"free"}).size(), 1);
}

TEST_P(QueueMoves, TimersFireInTheNewDatabaseAndLeaveNothingInEither) {
  enqueue({job_for("mover", "f", "", "remembered"), job_for("mover", "f", "", "abandoned")});
  complete({lease(2).at(0)});
  move("mover", kGoldShard);

  pass(kDefaultLease);
  const Job again = lease_one();
  EXPECT_EQ(again.id, "abandoned");
  EXPECT_EQ(again.attempt, 2);

  complete({again});
  move("mover", kDefaultShard);
  pass(kIdRetention);
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
  EXPECT_THAT(traces_in(*this, *gold_kv_, "mover"), IsEmpty());
}

TEST_P(QueueMoves, AMoveInsideOneDatabaseReadsAndWritesNoJob) {
  constexpr std::size_t kJobs = 5000;
  const ShardId other = open_shard("default");
  move("mover", kDefaultShard);
  flood(kJobs, [](std::size_t index) { return job_for("mover", "f", std::to_string(index % 7)); });

  EXPECT_LT(cost_of([&] { move("mover", other); }), kJobs);
  EXPECT_EQ(account("mover").shard, other);

  restart();
  EXPECT_EQ(lease(10).size(), 10);
}

INSTANTIATE_TEST_SUITE_P(Memory, QueueMoves, ::testing::Values(kv::make_memory_site));

}  // namespace
}  // namespace levee::queue
