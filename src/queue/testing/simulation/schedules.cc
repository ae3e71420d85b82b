#include "queue/testing/simulation/workload.h"

namespace levee::queue::simulation {
namespace {

using namespace std::chrono_literals;

// A schedule that drops no time has exactly one job for each, even while its account's backlog is
// full. One that skips overlaps never has two unfinished jobs.
class Schedules final : public Workload {
 public:
  using Workload::Workload;

  std::vector<std::string> functions() const override { return {"tick", "lone tick"}; }

  Task<> set_up() override {
    for (Followed& each : schedules_) {
      each.first =
          must(co_await world_.service().put_schedule(each.name, each.settings)).next_runs.at(0);
    }
  }

  Task<> run() override {
    // A repeated PUT must change nothing.
    while (world_.has_faults) {
      const Followed& any = schedules_[world_.below(schedules_.size())];
      std::ignore = co_await world_.service().put_schedule(any.name, any.settings);
      co_await world_.pause(2s);
    }
    co_await world_.outlast_faults();

    const Time calm_since = world_.cluster.now();
    for (Followed& each : schedules_) {
      while (!world_.is_over() && (each.jobs.empty() || each.jobs.rbegin()->first < calm_since)) {
        co_await world_.cluster.sleep(500ms);
      }
      each.settings.paused = true;
      must(co_await world_.service().put_schedule(each.name, each.settings));
    }
  }

  Task<> finish() override {
    for (const Followed& each : schedules_) {
      const Schedule stored = must(co_await world_.service().schedule(each.name));
      check_runs(each, stored);
      must(co_await world_.service().delete_schedule(each.name));
      world_.tally["runs of schedules"] += std::ssize(each.jobs);
    }
  }

  void note_delivery(const Job& job) override {
    ASSERT_TRUE(job.schedule) << job.id;
    EXPECT_GE(world_.cluster.now() + kMaxSkew, job.schedule->time) << job.id << " came early";

    const auto each = std::ranges::find(schedules_, job.schedule->id,
                                        [](const Followed& other) { return other.name.id; });
    ASSERT_NE(each, schedules_.end());
    EXPECT_EQ(each->jobs.try_emplace(job.schedule->time, job.id).first->second, job.id)
        << job.schedule->id << " ran twice for one time";
  }

  void check_records(const JobsByTier& jobs) override {
    for (const std::vector<JobRecord>& tier : jobs) {
      const auto is_lone_tick = [](const JobRecord& job) {
        return job.function == "lone tick" && !job.has_ended();
      };
      ASSERT_LE(std::ranges::count_if(tier, is_lone_tick), 1);
    }
  }

 private:
  static constexpr Duration kInterval = 2s;

  struct Followed {
    ScheduleName name;
    ScheduleSettings settings;
    Time first;
    std::map<Time, std::string> jobs;  // The ID that was delivered for each time.
  };

  static Followed follow(ScheduleName name, Timing timing, Overlap overlap) {
    NewJob job = job_for(name.account, overlap == Overlap::kAllow ? "tick" : "lone tick");
    job.max_attempts = kMaxAttempts;
    const Missed missed = overlap == Overlap::kAllow ? Missed::kAll : Missed::kOnce;
    return {std::move(name),
            {.timing = std::move(timing), .job = job, .missed = missed, .overlap = overlap}};
  }

  static void check_runs(const Followed& each, const Schedule& stored) {
    ASSERT_FALSE(each.jobs.empty()) << each.name.id;
    EXPECT_EQ(each.jobs.rbegin()->second, stored.last_job_id) << each.name.id;
    if (each.settings.overlap == Overlap::kSkip) {
      return;
    }

    Time expected = each.first;
    for (const auto& [time, id] : each.jobs) {
      ASSERT_EQ(time, expected) << each.name.id << " has left a time out";
      expected += kInterval;
    }
  }

  std::vector<Followed> schedules_ = {
      follow({kFree, "interval"}, {.every = kInterval}, Overlap::kAllow),
      follow({kBounded, "cron"}, {.cron = "*/2 * * * * *"}, Overlap::kAllow),
      follow({kLimited, "lone"}, {.every = kInterval}, Overlap::kSkip),
  };
};

}  // namespace

std::unique_ptr<Workload> make_schedules(World& world) {
  return std::make_unique<Schedules>(world);
}

}  // namespace levee::queue::simulation
