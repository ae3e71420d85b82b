#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

NewJob named(std::string id, std::int64_t priority = 0, Duration delay = 0s) {
  NewJob job = job_for("a", "f", "", std::move(id));
  job.priority = priority;
  job.delay = delay;
  return job;
}

TEST_P(QueueConformance, AJobComesBackWholeAndLeavesNothingBehind) {
  for (const std::size_t size : {0, 1024, 1025, 65536, 65537, int{kMaxPayloadBytes}}) {
    NewJob wanted = job_for("a", "f", "k");
    wanted.payload.is_binary = true;
    for (std::size_t index = 0; index < size; ++index) {
      wanted.payload.bytes += static_cast<char>(index % 251);
    }
    const std::string id = enqueue({wanted}).at(0);
    restart();

    const Job job = lease_one();
    EXPECT_EQ(job.id, id);
    EXPECT_EQ(job.key, "k");
    EXPECT_TRUE(job.payload.bytes == wanted.payload.bytes) << size;
    EXPECT_EQ(job.lease_expires_at, clock_.now() + 30s);

    complete({job});
    complete({job});
    EXPECT_THAT(leftovers_and_problems(), IsEmpty());
  }
}

TEST_P(QueueConformance, TheLargestBatchesFitTheirTransactions) {
  flood(kMaxBatch, [](std::size_t index) {
    const std::string name = fmt::format("{:0256}", index);
    return NewJob{{name, name, name}, name, name, {std::string(index < 30 ? 1 << 20 : 1024, '1')}};
  });

  std::size_t leased = 0;
  for (std::vector<Job> jobs; !(jobs = lease(kMaxBatch)).empty(); leased += jobs.size()) {
    std::size_t bytes = 0;
    for (const Job& job : jobs) {
      bytes += job.payload.bytes.size();
    }
    EXPECT_LE(bytes, kMaxReplyBytes);
    complete(jobs);
  }
  EXPECT_EQ(leased, kMaxBatch);
}

TEST_P(QueueConformance, DueJobsStartByPriorityThenDueTimeThenArrival) {
  NewJob overdue = named("overdue");
  overdue.run_at = clock_.now() - 1h;
  enqueue({named("late", 0, 2s), named("first"), named("second"), named("urgent-later", 9, 1h)});
  enqueue({named("third"), named("urgent", 5), overdue, named("soon", 0, 1s)});

  pass(2s);
  EXPECT_THAT(ids_of(lease(10)),
              ElementsAre("urgent", "overdue", "first", "second", "third", "soon", "late"));
}

TEST_P(QueueConformance, OrderHoldsAcrossBundlesReleasesAndAClockThatStepsBack) {
  std::vector<std::string> ids = enqueue(std::vector(150, job_for("a")));
  clock_.step(-1s);
  ids.push_back(enqueue({job_for("a")}).at(0));
  pass(1s);

  std::vector<Job> taken = lease(70);
  std::ranges::reverse(taken);
  for (const Job& job : taken) {
    must(report(job, Release{}));
  }

  const std::vector<Job> again = lease(200);
  EXPECT_EQ(ids_of(again), ids);
  EXPECT_EQ(again.front().attempt, 1);
}

TEST_P(QueueConformance, CountsFollowTheClock) {
  enqueue({named("now"), named("second", 0, 1s), named("hour", 0, 1h), named("gone", 0, 1h)});
  must(run(service_->cancel({"a", "gone"})));
  EXPECT_EQ(counts("a"), (Counts{.scheduled = 2, .ready = 1}));

  pass(999ms);
  EXPECT_THAT(ids_of(lease(10)), ElementsAre("now"));
  EXPECT_EQ(find("a", "second").state, JobState::kScheduled);

  pass(1ms);
  EXPECT_EQ(find("a", "second").state, JobState::kReady);
  EXPECT_EQ(counts("a"), (Counts{.scheduled = 1, .ready = 1, .leased = 1}));
}

TEST_P(QueueConformance, AChosenIdIsUniqueUntilADayAfterItsJobEnds) {
  const auto again = [&](NewJob job) { return must(run(service_->enqueue({std::move(job)})))[0]; };
  enqueue({named("x"), named("x")});
  EXPECT_TRUE(must(again(named("x"))).duplicate);
  EXPECT_FALSE(must(again(job_for("b", "g", "", "x"))).duplicate);
  EXPECT_THAT(again(job_for("a", "g", "", "x")), FailsWith(Code::kFailedPrecondition, "function"));
  EXPECT_THAT(again(job_for("a", "f", "k", "x")), FailsWith(Code::kFailedPrecondition, "key"));

  const std::vector<Job> jobs = lease(10);
  EXPECT_EQ(jobs.size(), 2);
  complete(jobs);

  pass(24h - 1ms);
  restart();
  EXPECT_TRUE(must(again(named("x"))).duplicate);
  EXPECT_EQ(find("a", "x").state, JobState::kCompleted);

  pass(1ms);
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
  EXPECT_FALSE(must(again(named("x"))).duplicate);
}

TEST_P(QueueConformance, FailuresBackOffUntilTheJobDiesAndARedriveRevivesIt) {
  set("a", "f", {.max_attempts = 4, .backoff = Backoff{1s, 3s, 2, 0}});
  enqueue({named("x")});

  for (const Duration wait : {1s, 2s, 3s}) {
    must(report(lease_one(), Fail{"no luck"}));
    pass(wait - 1ms);
    EXPECT_THAT(lease(), IsEmpty());
    pass(1ms);
  }

  const Job last = lease_one();
  EXPECT_EQ(last.attempt, 4);
  EXPECT_EQ(last.last_error, "no luck");
  must(report(last, Fail{std::string(kMaxErrorBytes - 1, 'e') + "é"}));
  must(report(last, Fail{}));
  EXPECT_EQ(find("a", "x").last_error, std::string(kMaxErrorBytes - 1, 'e'));
  EXPECT_EQ(counts("a"), (Counts{.dead = 1}));

  enqueue({named("newer")});
  EXPECT_EQ(must(run(service_->redrive({"a", {"x", "newer", "missing"}}))), 1);
  const std::vector<Job> jobs = lease(10);
  EXPECT_THAT(ids_of(jobs), ElementsAre("newer", "x"));
  EXPECT_EQ(jobs.at(1).attempt, 1);
}

TEST_P(QueueConformance, JitterSpreadsRetriesWithinItsBounds) {
  enqueue(std::vector(100, job_for("a")));

  std::set<Duration> waits;
  for (const Job& job : lease(100)) {
    must(report(job, Fail{}));
    waits.insert(find("a", job.id).run_at - clock_.now());
  }
  EXPECT_GT(waits.size(), 50);
  EXPECT_GE(*waits.begin(), 800ms);
  EXPECT_LE(*waits.rbegin(), 1200ms);
}

TEST_P(QueueConformance, AnExpiredLeaseIsAFailedAttemptAndCanChangeNothing) {
  enqueue({named("x")});
  const Job first = lease_one();
  pass(20s);
  must(report(first, Extend{30s}));

  restart();
  pass(30s - 1ms);
  EXPECT_THAT(lease(), IsEmpty());
  pass(1ms);
  const Job second = lease_one();
  EXPECT_EQ(second.attempt, 2);
  EXPECT_EQ(second.last_error, "the lease expired");

  for (const ReportAction& action :
       std::vector<ReportAction>{Complete{}, Fail{}, Extend{1h}, Release{}}) {
    EXPECT_THAT(report(first, action), FailsWith(Code::kFailedPrecondition, "is lost"));
  }
  EXPECT_EQ(find("a", "x").lease_expires_at, second.lease_expires_at);
}

TEST_P(QueueConformance, AJobThatCrashesItsWorkersBacksOffFromTheSecondExpiry) {
  set("a", "f", {.backoff = Backoff{1s, 1h, 2, 0}});
  enqueue({named("x")});

  for (const Duration wait : {0s, 2s, 4s, 8s}) {
    lease_one();
    pass(kDefaultLease);
    lease(1, {"none"});  // The timer has fired once a round has ended.
    EXPECT_EQ(std::max(find("a", "x").run_at - clock_.now(), Duration(0)), wait);
    pass(wait);
  }
  EXPECT_EQ(lease_one().attempt, 5);
}

TEST_P(QueueConformance, CancellingAJobOrRemovingADeadOneFreesItsId) {
  enqueue({named("dead"), named("leased"), named("waiting")});
  must(report(lease_one(), Fail{.permanent = true}));
  lease_one();

  for (const std::string id : {"dead", "leased", "waiting"}) {
    must(run(service_->cancel({"a", id})));
    EXPECT_EQ(find("a", id).state, JobState::kCancelled);
    EXPECT_FALSE(must(must(run(service_->enqueue({job_for("a", "g", "", id)})))[0]).duplicate);
  }

  // No timer of an old job fires for a new one.
  pass(kIdRetention);
  const std::vector<Job> jobs = lease(10);
  EXPECT_THAT(ids_of(jobs), ElementsAre("dead", "leased", "waiting"));
  EXPECT_THAT(jobs, ::testing::Each(::testing::Field(&Job::attempt, 1)));

  complete(jobs);
  pass(kIdRetention);
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_P(QueueConformance, ACompleteAroundTheExpiryEndsTheJobOrRedeliversItButNeverBoth) {
  for (const Duration offset : {-1us, 0us, 1us}) {
    enqueue({job_for("a")});
    const Job job = lease_one();

    clock_.advance(30s + offset);
    const bool is_done = report(job, Complete{}).has_value();
    pass(1s);
    const std::vector<Job> redelivered = lease();

    EXPECT_EQ(is_done, offset < 0us);
    EXPECT_EQ(redelivered.empty(), is_done);
    complete(redelivered);
  }
}

TEST_P(QueueConformance, CancellingWorksInEveryState) {
  const std::vector<std::string> ids = enqueue(std::vector(4, job_for("a", "f", "k")));
  must(report(lease_one(), Fail{.permanent = true}));
  const Job leased = lease_one();

  for (const std::string& id : {ids[0], ids[1], ids[3], ids[2]}) {
    EXPECT_EQ(must(run(service_->cancel({"a", id}))).state, JobState::kCancelled);
  }
  EXPECT_THAT(report(leased, Complete{}), FailsWith(Code::kFailedPrecondition, "cancelled"));
  EXPECT_THAT(run(service_->cancel({"a", ids[0]})), FailsWith(Code::kNotFound, ids[0]));
  pass(kIdRetention);
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_P(QueueConformance, DeadJobsAreListedAndRedrivenByFilterInTheirOrder) {
  flood(600, [](std::size_t index) { return job_for("a", index % 2 == 0 ? "f" : "g"); });
  enqueue({job_for("b", "h")});

  std::vector<Report> failures;
  const std::vector<Job> of_f = lease(600, {"f"});
  for (const std::vector<Job>& jobs : {of_f, lease(600, {"g"})}) {
    for (const Job& job : jobs) {
      failures.push_back({job.lease, Fail{.permanent = true}});
    }
  }
  must(run(service_->report(failures)));

  std::vector<Job> listed;
  JobQuery query{"a", JobState::kDead, {.function = "f"}, {.limit = 70}};
  do {
    const Page<Job> page = must(run(service_->jobs(query)));
    listed.insert(listed.end(), page.items.begin(), page.items.end());
    query.page.cursor = page.cursor;
  } while (!query.page.cursor.empty());
  EXPECT_EQ(ids_of(listed), ids_of(of_f));

  EXPECT_EQ(must(run(service_->accounts({}))).items.size(), 2);
  EXPECT_EQ(must(run(service_->accounts({.only_with_dead_jobs = true}))).items.size(), 1);

  EXPECT_EQ(must(run(service_->redrive({.account = "a", .filter = {.function = "f"}}))), 300);
  EXPECT_EQ(ids_of(lease(600, {"f", "g"})), ids_of(of_f));
}

INSTANTIATE_TEST_SUITE_P(Memory, QueueConformance, ::testing::Values(kv::make_memory_site));

}  // namespace
}  // namespace levee::queue
