#include <ranges>
#include <set>

#include "queue/testing/simulation/workload.h"

namespace levee::queue::simulation {
namespace {

using namespace std::chrono_literals;

// No job has its first start at or after its `expires_at`, and no report counts after the timeout,
// however the lease was extended.
class TimeLimits final : public Workload {
 public:
  using Workload::Workload;

  std::vector<std::string> functions() const override { return {"hasty"}; }

  Task<> run() override {
    for (int number = 0; number < kJobs; ++number) {
      NewJob job = job_for(kLimited, "hasty", "", fmt::format("hasty {}", number));
      job.delay = world_.below(1s);
      job.timeout = kTimeout;
      job.expires_at = world_.cluster.now() + world_.below(3s);

      co_await world_.enqueue({job});
      co_await world_.pause(1s);
    }
  }

  // The timeout is shorter than a lease, so the lease ends with it.
  void note_accepted(const Job& job, const ReportAction& /*action*/, Time sent_at) override {
    EXPECT_LT(sent_at - kMaxSkew, *job.lease_expires_at) << job.id << " has outlived its timeout";
  }

  void check_records(const JobsByTier& jobs) override {
    for (const JobRecord& job : jobs | std::views::join) {
      if (job.function != "hasty" || job.is_revoked_lease()) {
        continue;
      }

      if (job.last_error.starts_with("timed out") && timed_out_.insert(job.name.id).second) {
        ++world_.tally["jobs timed out"];
      }
      if (!job.may_expire && have_left_.insert(job.name.id).second) {
        check_first_change(job);
      }
    }
  }

 private:
  static constexpr int kJobs = 8;
  static constexpr Duration kTimeout = 1500ms;

  // The record tells when the attempt began, by the clock of the server that granted it.
  void check_first_change(const JobRecord& job) {
    if (job.stage == Stage::kLeased && job.last_error.empty()) {
      EXPECT_LT(job.times_out_at.value() - kTimeout, job.expires_at.value())
          << job.name.id << " started after it had expired";
    } else if (job.last_error.starts_with("expired")) {
      EXPECT_GE(world_.cluster.now() + kMaxSkew, job.expires_at.value())
          << job.name.id << " expired early";
      ++world_.tally["jobs expired"];
    }
  }

  std::set<std::string> have_left_;  // They have started or expired.
  std::set<std::string> timed_out_;
};

}  // namespace

std::unique_ptr<Workload> make_time_limits(World& world) {
  return std::make_unique<TimeLimits>(world);
}

}  // namespace levee::queue::simulation
