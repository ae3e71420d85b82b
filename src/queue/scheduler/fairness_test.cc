#include "queue/scheduler/scheduler.h"
#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

// Workers that each lease one job, hold it for the time in its payload, and complete it.
class Fairness : public QueueInMemory {
 protected:
  using Workers = std::vector<std::string>;  // For each, the function it asks for; "" for any.

  static NewJob taking(Duration time, NewJob job) {
    job.payload.bytes = std::to_string(time.count());
    return job;
  }

  // Keeps a backlog: a job is replaced when it is leased.
  void keep_waiting(std::size_t count, const NewJob& job) { enqueue(std::vector(count, job)); }

  // Returns each label's fraction of the worker time.
  std::map<std::string, double> work(const Workers& workers, Duration span,
                                     const std::function<std::string(const Job&)>& label) {
    const Time end = clock_.now() + span;
    std::map<std::string, double> parts;
    Duration total{0};

    for (const std::string& function : workers) {
      busy_.emplace(clock_.now(), Worker{function});
    }

    while (busy_.begin()->first < end) {
      pass(busy_.begin()->first - clock_.now());
      Worker worker = busy_.extract(busy_.begin()).mapped();
      const Duration time = take_next(worker);

      if (worker.job) {
        const Duration counted = std::min(time, end - clock_.now());
        parts[label(*worker.job)] += counted.count();
        total += counted;
      }
      busy_.emplace(clock_.now() + time, worker);
    }

    for (auto& [name, part] : parts) {
      part /= total.count();
    }
    return parts;
  }

  static std::string by_account(const Job& job) { return job.path.account; }

  // The account whose next job comes only when its last one has completed.
  std::string closed_loop_account_;

 private:
  struct Worker {
    std::string function;
    std::optional<Job> job;
  };

  void replace(const Job& job) { enqueue({{.path = job.path, .payload = job.payload}}); }

  Duration take_next(Worker& worker) {
    if (const std::optional<Job> done = std::exchange(worker.job, std::nullopt)) {
      complete({*done});
      if (done->path.account == closed_loop_account_) {
        replace(*done);
      }
    }

    const std::vector<Job> jobs =
        lease(1, worker.function.empty() ? Workers() : Workers{worker.function});
    if (jobs.empty()) {
      return 10ms;
    }

    worker.job = jobs[0];
    if (worker.job->path.account != closed_loop_account_) {
      replace(*worker.job);
    }
    return Duration(std::stoll(worker.job->payload.bytes));
  }

  std::multimap<Time, Worker> busy_;
};

void expect_part(double actual, double expected) {
  EXPECT_NEAR(actual, expected, 0.03 * expected);
}

void expect_one_two_four(std::map<std::string, double> parts) {
  expect_part(parts["1"], 1.0 / 7);
  expect_part(parts["2"], 2.0 / 7);
  expect_part(parts["4"], 4.0 / 7);
}

TEST_F(Fairness, AccountsGetWorkerTimeByWeightAndByANewWeightAtOnce) {
  keep_waiting(5, taking(30ms, job_for("1")));
  keep_waiting(5, taking(10ms, job_for("2")));
  keep_waiting(5, taking(20ms, job_for("4")));
  expect_part(work(Workers(4), 3s, by_account)["1"], 1.0 / 3);

  set("2", {.weight = 2});
  set("4", {.weight = 4});
  expect_one_two_four(work({}, 5s, by_account));
}

TEST_F(Fairness, EnvironmentsGetWorkerTimeByWeight) {
  for (const std::string name : {"1", "2", "4"}) {
    must(run(service_->update_environment("a", name, [&](EnvironmentSettings& settings) {
      settings.weight = std::stod(name);
      return Result<>();
    })));
    keep_waiting(5, taking(10ms, {.path = {"a", name, "f"}}));
  }
  expect_one_two_four(work(Workers(4), 3s, [](const Job& job) { return job.path.environment; }));
}

TEST_F(Fairness, FunctionsGetWorkerTimeByWeight) {
  for (const std::string name : {"1", "2", "4"}) {
    set("a", name, {.weight = std::stod(name)});
    keep_waiting(5, taking(10ms, job_for("a", name)));
  }
  expect_one_two_four(work(Workers(4), 3s, [](const Job& job) { return job.path.function; }));
}

TEST_F(Fairness, ManyFunctionsBuyAnAccountNothing) {
  flood(200,
        [](std::size_t index) { return taking(10ms, job_for("wide", std::to_string(index))); });
  keep_waiting(5, taking(10ms, job_for("narrow")));
  expect_part(work(Workers(4), 2s, by_account)["narrow"], 0.5);
}

TEST_F(Fairness, SlowJobsGetEqualTimeNotEqualCounts) {
  keep_waiting(10, taking(1s, job_for("slow")));
  keep_waiting(10, taking(10ms, job_for("fast")));
  expect_part(work(Workers(4), 40s, by_account)["slow"], 0.5);
}

TEST_F(Fairness, SlowJobsGetEqualTimeWhenEachIsQueuedAsTheLastOneStarts) {
  keep_waiting(1, taking(1s, job_for("slow")));
  keep_waiting(10, taking(10ms, job_for("fast")));
  expect_part(work(Workers(4), 40s, by_account)["slow"], 0.5);
}

TEST_F(Fairness, SlowJobsGetEqualTimeWhenEachIsQueuedAfterTheLastOneEnds) {
  closed_loop_account_ = "slow";
  keep_waiting(1, taking(1s, job_for("slow")));
  keep_waiting(10, taking(10ms, job_for("fast")));
  expect_part(work(Workers(1), 40s, by_account)["slow"], 0.5);
}

TEST_F(Fairness, AWorkerGroupToItselfCostsAnAccountNothingInAnother) {
  keep_waiting(10, taking(500ms, job_for("both", "video")));
  keep_waiting(10, taking(10ms, job_for("both", "email")));
  keep_waiting(10, taking(10ms, job_for("other", "email")));

  std::map<std::string, double> parts =
      work({"video", "video", "video", "video", "email", "email"}, 4s,
           [](const Job& job) { return job.path.account + " " + job.path.function; });
  expect_part(parts["both email"], parts["other email"]);
  expect_part(parts["both video"], 4.0 / 6);
}

TEST_F(Fairness, TimeAloneEarnsNoDebtAndTimeAwayNoCredit) {
  set("paused", {.paused = true});
  keep_waiting(10, taking(20ms, job_for("paused")));
  keep_waiting(10, taking(20ms, job_for("early")));
  work(Workers(3), 3s, by_account);

  set("paused", {});
  keep_waiting(10, taking(20ms, job_for("late")));
  std::map<std::string, double> parts = work({}, 3s, by_account);
  for (const char* name : {"paused", "early", "late"}) {
    expect_part(parts[name], 1.0 / 3);
  }
}

TEST_F(Fairness, TheOldestJobIsNeverStarvedByWeightsOrNewcomers) {
  set("a", "light", {.weight = 0.001});
  const std::vector<std::string> oldest = enqueue(std::vector(3, job_for("a", "light")));

  std::vector<std::string> leased;
  for (int turn = 0; turn < 60; ++turn) {
    pass(1ms);
    enqueue({job_for("a", fmt::format("newcomer {}", turn))});
    leased.push_back(lease_one().id);
  }
  EXPECT_THAT(leased, ::testing::IsSupersetOf(oldest));
}

TEST_F(Fairness, AnOldSlowBacklogGainsLittleFromBeingOldest) {
  keep_waiting(500, taking(1s, job_for("a", "slow")));
  pass(1s);
  keep_waiting(10, taking(10ms, job_for("a", "fast")));
  expect_part(work(Workers(4), 40s, [](const Job& job) { return job.path.function; })["slow"], 0.5);
}

TEST_F(Fairness, KeysTakeTurnsAndNewcomersCannotStarveThem) {
  flood(60, [](std::size_t index) { return job_for("a", "f", std::to_string(index / 3)); });

  std::set<std::string> keys;
  for (const Job& job : lease(20)) {
    keys.insert(job.key);
  }
  EXPECT_EQ(keys.size(), 20);

  for (int turn = 0; turn < 40; ++turn) {
    enqueue({job_for("a", "f", fmt::format("newcomer {}", turn))});
    keys.erase(lease_one().key);
  }
  EXPECT_THAT(keys, ::testing::IsEmpty());
}

TEST(Scheduling, ALeaseThatIsRolledBackLeavesTheEstimateAlone) {
  const FunctionPath path = job_for("a").path;
  const Time start = Time() + 1h;
  const Time later = start + 10s;

  Scheduler scheduler;
  scheduler.wake_by(path, start, start);
  WorkerGroup& group = *scheduler.worker_group({}, start);
  group.start_job(path, {}, start).end(later);

  scheduler.begin_lease(1, group.start_job(path, {}, later), later + 1min);
  scheduler.roll_back(later);
  EXPECT_FALSE(group.has_jobs_running());
  EXPECT_EQ(group.start_job(path, {}, later).estimated, 10s);
}

}  // namespace
}  // namespace levee::queue
