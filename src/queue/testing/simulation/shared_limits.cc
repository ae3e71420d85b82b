#include <set>

#include "queue/testing/simulation/workload.h"

namespace levee::queue::simulation {
namespace {

using namespace std::chrono_literals;

// All accounts call a vendor with a concurrency and a meter with a rate, which hold in each tier.
// One account sends more than its `max_backlog`.
class LimitsOverAccounts final : public Workload {
 public:
  using Workload::Workload;

  std::vector<std::string> functions() const override { return {"vendor", "metered"}; }

  Task<> set_up() override {
    Service& service = world_.service();
    const FunctionDefaults vendor{.shared_limits = {.concurrency = kSlots}};
    const FunctionDefaults metered{.shared_limits = {.rate = RateLimit{1, kPeriod, 1}}};
    must(co_await service.update_defaults("vendor", replace_with(vendor)));
    must(co_await service.update_defaults("metered", replace_with(metered)));
    must(co_await service.update_account(
        kBounded, replace_with(AccountSettings{.max_backlog = kMaxBacklog})));
  }

  Task<> run() override {
    std::vector<Task<>> clients;
    clients.reserve(kAccounts.size());
    for (const std::string& account : kAccounts) {
      clients.push_back(produce(account));
    }
    return run_all(std::move(clients));
  }

  Task<> finish() override {
    for (const std::string& function : functions()) {
      must(co_await world_.service().update_defaults(function, replace_with(FunctionDefaults{})));
    }
  }

  void check_records(const JobsByTier& jobs) override {
    for (std::size_t tier = 0; tier < jobs.size(); ++tier) {
      check_backlog(jobs[tier]);
      check_leases(jobs[tier], tiers_[tier]);
    }
  }

 private:
  static constexpr int kJobsPerAccount = 7;
  static constexpr std::int64_t kSlots = 2;
  static constexpr Duration kPeriod = 1s;
  static constexpr std::int64_t kMaxBacklog = 4;

  // A lease that arrives by a move may exceed the limit, so only a tier's own leases are counted.
  struct Tier {
    std::set<std::string> accounts;  // Those that had jobs here at the last check.
    std::set<std::uint64_t> own_leases;
    std::vector<Time> metered_starts;
  };

  Task<> produce(std::string account) {
    std::vector<NewJob> jobs;
    jobs.reserve(kJobsPerAccount);
    for (int number = 0; number < kJobsPerAccount; ++number) {
      const std::string function = number % 3 == 1 ? "metered" : "vendor";
      jobs.push_back(
          job_for(account, function, "", fmt::format("{} {} {}", account, function, number)));
    }

    co_await world_.pause(1s);
    co_await world_.enqueue(std::move(jobs));
  }

  // Jobs that wait again are never refused, so they may exceed the quota.
  static void check_backlog(const std::vector<JobRecord>& jobs) {
    const auto is_fresh = [](const JobRecord& job) {
      return job.name.account == kBounded && job.stage == Stage::kWaiting && job.lease == 0;
    };
    ASSERT_LE(std::ranges::count_if(jobs, is_fresh), kMaxBacklog);
  }

  void check_leases(const std::vector<JobRecord>& jobs, Tier& tier) {
    Tier now{.metered_starts = std::move(tier.metered_starts)};

    for (const JobRecord& job : jobs) {
      now.accounts.insert(job.name.account);
      if (job.stage != Stage::kLeased) {
        continue;
      }

      const bool has_begun_here =
          known_leases_.insert(job.lease).second && tier.accounts.contains(job.name.account);
      if (job.function == "vendor" && (has_begun_here || tier.own_leases.contains(job.lease))) {
        now.own_leases.insert(job.lease);
        world_.tally["starts under a shared concurrency"] += has_begun_here;
      } else if (job.function == "metered" && has_begun_here) {
        now.metered_starts.push_back(world_.cluster.now());
        check_rate(now.metered_starts);
        ++world_.tally["starts under a shared rate"];
      }
    }

    tier = std::move(now);
    ASSERT_LE(std::ssize(tier.own_leases), kSlots);
  }

  // One start is the burst. One more is allowed, because the first may have been committed late.
  static void check_rate(const std::vector<Time>& starts) {
    for (std::size_t first = 0; first < starts.size(); ++first) {
      const std::int64_t allowed = 2 + (starts.back() - starts[first] + kMaxSkew) / kPeriod;
      ASSERT_LE(static_cast<std::int64_t>(starts.size() - first), allowed);
    }
  }

  std::array<Tier, 2> tiers_;
  std::set<std::uint64_t> known_leases_;
};

}  // namespace

std::unique_ptr<Workload> make_shared_limits(World& world) {
  return std::make_unique<LimitsOverAccounts>(world);
}

}  // namespace levee::queue::simulation
