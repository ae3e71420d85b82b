#include <ranges>

#include "queue/testing/simulation/workload.h"

namespace levee::queue::simulation {
namespace {

using namespace std::chrono_literals;

// A job leaves the blocked state only once all its prerequisites have completed, and is cancelled
// only if it or one of its ancestors was. The run ends only when none is blocked.
class DependentJobs final : public Workload {
 public:
  using Workload::Workload;

  std::vector<std::string> functions() const override { return {"dependent"}; }

  Task<> run() override {
    // A completion leaves so many dependents to a task.
    std::vector<NewJob> fan{make_job({})};
    fan.front().delay = world_.below(2s);
    while (fan.size() <= kFanOut) {
      fan.push_back(make_job({fan.front().id}));
    }
    co_await world_.enqueue(std::move(fan));

    for (int batch = 0; batch < kBatches; ++batch) {
      co_await world_.pause(1s);
      std::vector<NewJob> jobs{make_job(any_ids()), make_job(any_ids()), make_job(any_ids())};
      const std::string first = jobs.front().id;
      std::ranges::shuffle(jobs, world_.random);
      co_await world_.enqueue(std::move(jobs));

      if (world_.one_in(3)) {
        allow_cancel(first);
        std::ignore = co_await world_.service().cancel({kFree, first});
      }
    }
  }

  void check_records(const JobsByTier& jobs) override {
    std::map<std::string, Stage> stages;
    for (const JobRecord& job : jobs | std::views::join) {
      if (prerequisites_.contains(job.name.id)) {
        stages[job.name.id] = job.stage;
      }
    }

    for (const auto& [id, stage] : stages) {
      if (stage == Stage::kBlocked || stage == Stage::kCancelled) {
        continue;
      }
      for (const std::string& prerequisite : prerequisites_.at(id)) {
        ASSERT_TRUE(stages.contains(prerequisite) && stages.at(prerequisite) == Stage::kCompleted)
            << id << " didn't wait for " << prerequisite;
      }
    }
  }

  Task<> finish() override {
    for (const auto& [id, prerequisites] : prerequisites_) {
      const bool has_run = world_.histories.at(id).deliveries > 0;
      ++world_.tally[has_run ? "jobs of graphs run" : "jobs of graphs cancelled"];
    }
    co_return;
  }

 private:
  static constexpr std::size_t kFanOut = 10;
  static constexpr int kBatches = 3;

  static std::string id_of(std::size_t number) { return fmt::format("node {:02}", number); }

  std::vector<std::string> any_ids() {
    const std::size_t count = prerequisites_.size();
    return {id_of(world_.below(count)), id_of(count - 1 - world_.below(3))};
  }

  NewJob make_job(const std::vector<std::string>& after) {
    NewJob job = job_for(kFree, "dependent", "", id_of(prerequisites_.size()));
    job.max_attempts = 2;
    job.after = after;

    prerequisites_[job.id] = after;
    inherit_cancel(job.id);
    return job;
  }

  // Prerequisites sort before their dependents.
  void allow_cancel(const std::string& id) {
    world_.histories.at(id).may_be_cancelled = true;
    for (const std::string& each : prerequisites_ | std::views::keys) {
      inherit_cancel(each);
    }
  }

  void inherit_cancel(const std::string& id) {
    JobHistory& history = world_.histories[id];
    for (const std::string& prerequisite : prerequisites_.at(id)) {
      history.may_be_cancelled |= world_.histories.at(prerequisite).may_be_cancelled;
    }
  }

  std::map<std::string, std::vector<std::string>> prerequisites_;
};

}  // namespace

std::unique_ptr<Workload> make_dependencies(World& world) {
  return std::make_unique<DependentJobs>(world);
}

}  // namespace levee::queue::simulation
