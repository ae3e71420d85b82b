#include <ranges>
#include <set>

#include "queue/testing/simulation/workload.h"

namespace levee::queue::simulation {
namespace {

using namespace std::chrono_literals;

// A chain of jobs, in which each completes with a result and enqueues the next in the same commit.
// Every other report carries numbered progress, which the next attempt must get.
class DurableSteps final : public Workload {
 public:
  using Workload::Workload;

  std::vector<std::string> functions() const override { return {"step"}; }

  Task<> run() override {
    co_await world_.enqueue({step(0)});
    for (int number = 0; number < kSteps; ++number) {
      co_await wait_for_result(step(number).id);
    }
  }

  Task<> finish() override {
    for (const auto& [id, known] : steps_) {
      EXPECT_EQ(known.awaited_result, known.accepted_result.value_or(known.awaited_result)) << id;
      const Job stored = must(co_await world_.service().job({kLimited, id}));
      EXPECT_EQ(stored.result, known.awaited_result) << id;
    }
  }

  void note_delivery(const Job& job) override {
    const int number = job.progress.empty() ? 0 : std::stoi(job.progress);
    EXPECT_GE(number, steps_[job.id].accepted_progress) << job.id << " has lost progress";
    EXPECT_LE(number, steps_[job.id].sent_progress) << job.id << " has another job's progress";
    world_.tally["attempts given progress"] += number > 0;
  }

  void prepare(const Job& job, ReportAction& action) override {
    Step& known = steps_[job.id];
    const std::string padding(world_.one_in(3) ? 2000 : 0, ' ');

    if (std::string* const progress = progress_in(action)) {
      *progress = std::to_string(++known.sent_progress) + padding;
      return;
    }

    Complete& complete = std::get<Complete>(action);
    complete.result = fmt::format("\"{}\"{}", job.lease, padding);
    known.sent_results.insert(complete.result);
    if (const int next = std::stoi(job.payload.bytes) + 1; next < kSteps) {
      complete.enqueue = {step(next)};
      complete.enqueue.front().after = {job.id};
    }
  }

  void note_accepted(const Job& job, const ReportAction& action, Time /*sent_at*/) override {
    Step& known = steps_[job.id];
    if (const std::string* const progress = progress_in(action)) {
      known.accepted_progress = std::max(known.accepted_progress, std::stoi(*progress));
    } else {
      known.accepted_result = std::get<Complete>(action).result;
    }
  }

  void check_records(const JobsByTier& jobs) override {
    int stored = 0;
    int completed = 0;
    for (const JobRecord& job : jobs | std::views::join) {
      if (job.function == "step" && !job.is_revoked_lease()) {
        ++stored;
        completed += job.stage == Stage::kCompleted;
      }
    }
    ASSERT_TRUE(stored == 0 || stored == std::min(completed + 1, kSteps))
        << "of " << stored << " steps, " << completed << " have completed";
  }

 private:
  static constexpr int kSteps = 5;

  struct Step {
    int sent_progress = 0;
    int accepted_progress = 0;
    std::set<std::string> sent_results;
    std::optional<std::string> accepted_result;
    std::string awaited_result;
  };

  static NewJob step(int number) {
    NewJob job = job_for(kLimited, "step", "", fmt::format("step {}", number));
    job.payload.bytes = std::to_string(number);
    job.max_attempts = kMaxAttempts;
    return job;
  }

  // Null for a completion.
  template <class Action>
  static auto progress_in(Action& action) -> decltype(&std::get<Fail>(action).progress) {
    if (auto* const failure = std::get_if<Fail>(&action)) {
      return &failure->progress;
    }
    if (auto* const extend = std::get_if<Extend>(&action)) {
      return &extend->progress;
    }
    auto* const release = std::get_if<Release>(&action);
    return release == nullptr ? nullptr : &release->progress;
  }

  Task<> wait_for_result(std::string id) {
    while (!world_.is_over()) {
      const Result<Job> job = co_await world_.service().wait_for({kLimited, id}, 2s);
      if (job && job->state == JobState::kCompleted) {
        EXPECT_TRUE(steps_[id].sent_results.contains(job->result)) << id;
        steps_[id].awaited_result = job->result;
        ++world_.tally["results awaited"];
        co_return;
      }
      co_await world_.cluster.sleep(100ms);
    }
  }

  std::map<std::string, Step> steps_;
};

}  // namespace

std::unique_ptr<Workload> make_durable_steps(World& world) {
  return std::make_unique<DurableSteps>(world);
}

}  // namespace levee::queue::simulation
