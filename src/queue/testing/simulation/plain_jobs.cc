#include <ranges>
#include <set>

#include "queue/testing/simulation/workload.h"

namespace levee::queue::simulation {
namespace {

using namespace std::chrono_literals;

// Jobs with keys, delays and priorities keep their order and their limits. The limits of "serial"
// and "capped" are fixed, and checked. Those of "shifting" keep changing.
class PlainJobs final : public Workload {
 public:
  using Workload::Workload;

  std::vector<std::string> functions() const override { return {"serial", "capped", "shifting"}; }

  Task<> set_up() override {
    Service& service = world_.service();
    must(co_await service.update_account(
        kLimited, replace_with(AccountSettings{.concurrency = kAccountLimit})));
    must(co_await service.update_defaults(
        "serial", replace_with(FunctionDefaults{{.key_limits = {.concurrency = 1}}})));
    must(co_await service.update_defaults(
        "capped", replace_with(FunctionDefaults{{.limits = {.concurrency = kFunctionLimit}}})));
  }

  Task<> run() override {
    std::vector<Task<>> clients;
    clients.push_back(administer());
    for (const std::string& account : {kLimited, kFree}) {
      for (const std::string& function : functions()) {
        clients.push_back(produce(job_for(account, function).path));
      }
    }
    return run_all(std::move(clients));
  }

  // A repair that was under way has kept its account's slots of the limit that was cleared.
  Task<> finish() override {
    must(co_await world_.service().update_defaults("shifting", replace_with(FunctionDefaults{})));
  }

  void check_records(const JobsByTier& jobs) override {
    std::map<std::string, std::int64_t> leased;
    std::set<std::string> serial_keys_seen;

    for (const JobRecord& job : jobs | std::views::join) {
      if (job.stage == Stage::kLeased) {
        ++leased[job.name.account];
        ++leased[job.name.account + " " + job.function];
      }

      // Revoked leases come first here, and then jobs in the order in which they were enqueued.
      const bool is_behind = job.function == "serial" && !job.has_ended() &&
                             !serial_keys_seen.insert(job.name.account + job.key).second;
      ASSERT_FALSE(is_behind && job.stage == Stage::kLeased) << job.name.id << " has overtaken";
    }

    ASSERT_LE(leased[kLimited], kAccountLimit);
    ASSERT_LE(std::max(leased[kLimited + " capped"], leased[kFree + " capped"]), kFunctionLimit);
  }

 private:
  static constexpr int kJobsPerProducer = 14;
  static constexpr std::int64_t kAccountLimit = 3;
  static constexpr std::int64_t kFunctionLimit = 2;

  Task<> produce(FunctionPath path) {
    const bool is_serial = path.function == "serial";

    for (int number = 0; number < kJobsPerProducer; ++number) {
      const NewJob job{
          .path = path,
          .key = std::string(is_serial ? 1 : world_.below(2), 'x' + world_.below(3)),
          .id = fmt::format("{} {} {:03}", path.account, path.function, number),
          .payload = {std::string(world_.one_in(4) ? 2000 : 10, 'p')},
          .delay = is_serial || !world_.one_in(3) ? 0s : world_.below(4s),
          .priority = is_serial ? 0 : world_.below(3),
          .max_attempts = is_serial ? kMaxAttempts : 3,
      };
      world_.histories[job.id].not_before = world_.cluster.now() + job.delay;
      co_await world_.enqueue({job});

      // By then the job may be running.
      co_await world_.pause(700ms);
      if (world_.one_in(10)) {
        world_.histories[job.id].may_be_cancelled = true;
        std::ignore = co_await world_.service().cancel({path.account, job.id});
      }
    }
  }

  JobLimits any_limits() {
    JobLimits limits;
    if (world_.one_in(2)) {
      limits.concurrency = 1 + world_.below(3);
    }
    if (world_.one_in(2)) {
      limits.rate = RateLimit{1, 1ms + world_.below(1h), 1};
    }
    return limits;
  }

  FunctionSettings any_settings() {
    return {.limits = any_limits(), .key_limits = any_limits(), .paused = world_.one_in(4)};
  }

  Task<> administer() {
    const FunctionPath path = job_for(kFree, "shifting").path;

    while (world_.has_faults) {
      const FunctionSettings own = any_settings();
      const FunctionDefaults defaults{.defaults = any_settings(), .shared_limits = any_limits()};
      const AccountSettings account{
          .paused = world_.one_in(4),
          .max_backlog = world_.one_in(2) ? std::optional(1000) : std::nullopt};
      std::ignore = co_await world_.service().update_function(path, replace_with(own));
      std::ignore = co_await world_.service().update_defaults("shifting", replace_with(defaults));
      std::ignore = co_await world_.service().update_account(kFree, replace_with(account));
      co_await world_.cluster.sleep(world_.below(1s));
    }

    co_await world_.outlast_faults();
    Service& service = world_.service();
    must(co_await service.update_function(path, replace_with(FunctionSettings{})));
    must(co_await service.update_defaults("shifting", replace_with(FunctionDefaults{})));
    must(co_await service.update_account(kFree, replace_with(AccountSettings{})));
  }
};

}  // namespace

std::unique_ptr<Workload> make_plain_jobs(World& world) {
  return std::make_unique<PlainJobs>(world);
}

}  // namespace levee::queue::simulation
