#include <ranges>
#include <set>

#include "queue/testing/simulation/workload.h"

namespace levee::queue::simulation {
namespace {

using namespace std::chrono_literals;

// Jobs are changed, or cancelled in bulk, after their enqueue. A change reaches the worker, and by
// the reply to a cancel every job that it selects has ended.
class SecondThoughts final : public Workload {
 public:
  using Workload::Workload;

  std::vector<std::string> functions() const override { return {"edited", "doomed"}; }

  Task<> run() override {
    for (int number = 0; number < kRounds; ++number) {
      co_await edit_a_job(fmt::format("edited {}", number));
      co_await cancel_a_key(std::to_string(number));
    }
  }

  void note_delivery(const Job& job) override {
    if (job.path.function == "edited") {
      EXPECT_EQ(job.payload.bytes, kEditedPayload) << job.id;
      ++world_.tally["deliveries of edited jobs"];
    }
  }

  void check_records(const JobsByTier& jobs) override {
    for (const JobRecord& job : jobs | std::views::join) {
      ASSERT_TRUE(job.has_ended() || !cancelled_.contains(job.name.id))
          << job.name.id << " has survived a cancel";

      // This also covers the jobs whose enqueue got no reply.
      if (job.function == "doomed" && !job.is_revoked_lease()) {
        world_.histories[job.name.id].may_be_cancelled = true;
      }
    }
  }

 private:
  static constexpr int kRounds = 2;
  static constexpr std::size_t kDoomedJobs = 4;
  static inline const std::string kEditedPayload = std::string(2000, '2');

  Task<> edit_a_job(std::string id) {
    NewJob job = job_for(kFree, "edited", "k", id);
    job.payload.bytes = "1";
    job.delay = 1h;
    co_await world_.enqueue({job});

    // An edit whose reply was lost may have let the job start, and a repeat is then refused.
    const JobEdit edit{
        .delay = world_.below(1s), .priority = 5, .payload = Payload{kEditedPayload}};
    while (!world_.is_over() && world_.histories.at(id).deliveries == 0) {
      co_await world_.pause(500ms);
      if (co_await world_.service().edit({kFree, id}, edit)) {
        break;
      }
    }
  }

  // Levee makes the IDs. An enqueue that lands late would use a chosen one again.
  Task<> cancel_a_key(std::string key) {
    std::vector<NewJob> jobs(kDoomedJobs, job_for(kFree, "doomed", key));
    for (NewJob& job : jobs) {
      job.delay = world_.below(2) * world_.below(3s);
    }
    const std::vector<Enqueued> replies = co_await world_.enqueue(std::move(jobs));
    co_await world_.cluster.sleep(world_.below(300ms));

    const CancelRequest request{.account = kFree, .filter = {.function = "doomed", .key = key}};
    while (!world_.is_over()) {
      if (const Result<std::int64_t> count = co_await world_.service().cancel_many(request)) {
        world_.tally["jobs cancelled in bulk"] += *count;
        break;
      }
      co_await world_.cluster.sleep(100ms);
    }

    for (const Enqueued& reply : replies) {
      cancelled_.insert(reply.id);
    }
  }

  std::set<std::string> cancelled_;
};

}  // namespace

std::unique_ptr<Workload> make_second_thoughts(World& world) {
  return std::make_unique<SecondThoughts>(world);
}

}  // namespace levee::queue::simulation
