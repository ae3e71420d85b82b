#include "queue/testing/cluster.h"
#include "queue/testing/harness.h"

// What three services on the same databases do for each other, when nothing fails.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;

class ThreeServers : public ::testing::Test {
 protected:
  static constexpr std::size_t kServers = 3;

  ThreeServers() { cluster_.set_faults({.max_latency = 2ms}); }
  ~ThreeServers() override {
    finished_.request_stop();
    cluster_.stop();
  }

  template <class T>
  T await(Task<Result<T>> task) {
    return must(cluster_.run(std::move(task)));
  }

  void pass(Duration time) {
    cluster_.run_until([] { return false; }, time);
  }

  // Reports to any server, as through a load balancer. The jobs of "slow" take four times as long.
  Task<> work(std::size_t server) {
    Service& service = cluster_.service(server);

    while (!finished_.stop_requested()) {
      for (const Job& job : must(co_await service.lease({.wait = 5min}, finished_.get_token()))) {
        const Duration takes = job.path.account == "slow" ? 400ms : 100ms;
        most_running_ = std::max(most_running_, ++running_);
        co_await cluster_.sleep(takes);
        --running_;
        time_by_account_[job.path.account] += takes;
        std::ignore = co_await cluster_.any_service().report({{job.lease, Complete{}}});
      }
    }
  }

  void start_workers(std::size_t each) {
    for (std::size_t worker = 0; worker < each * kServers; ++worker) {
      cluster_.spawn(work(worker % kServers));
    }
  }

  SimulatedCluster cluster_{kServers, 7};
  std::stop_source finished_;
  std::map<std::string, Duration> time_by_account_;
  int running_ = 0;
  int most_running_ = 0;
};

TEST_F(ThreeServers, AJobEnqueuedThroughOneWakesAPollOnAnotherInEitherTier) {
  await(cluster_.service(0).shards().move_to_tier("b", kGold));
  cluster_.spawn(work(2));

  for (const char* account : {"a", "b"}) {
    pass(10s);
    await(cluster_.service(1).enqueue({job_for(account)}));
    EXPECT_TRUE(
        cluster_.run_until([&] { return running_ == 1; }, SimulatedCluster::kMaxSkew + 50ms));
  }
}

TEST_F(ThreeServers, ALimitHoldsAcrossThemAndIsUsedInFull) {
  await(cluster_.service(0).update_account("a", replace_with(AccountSettings{.concurrency = 4})));
  await(cluster_.service(0).enqueue(std::vector(200, job_for("a"))));
  start_workers(4);

  pass(8s);
  EXPECT_EQ(most_running_, 4);
  EXPECT_EQ(time_by_account_["a"], 200 * 100ms);
}

TEST_F(ThreeServers, ShareWorkerTimeByWeight) {
  await(cluster_.service(0).update_account("heavy", replace_with(AccountSettings{.weight = 2})));
  for (const char* account : {"heavy", "quick", "slow"}) {
    await(cluster_.service(0).enqueue(std::vector(1000, job_for(account))));
  }
  pass(1s);
  start_workers(3);

  pass(20s);
  EXPECT_NEAR(1.0 * time_by_account_["heavy"] / time_by_account_["quick"], 2, 0.2);
  EXPECT_NEAR(1.0 * time_by_account_["slow"] / time_by_account_["quick"], 1, 0.1);
}

}  // namespace
}  // namespace levee::queue
