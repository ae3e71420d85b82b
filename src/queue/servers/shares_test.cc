#include "queue/testing/joined_servers.h"

// Accounts whose shards different servers schedule still share one pool by weight.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;

class SharesAcrossServers : public JoinedServers {
 protected:
  struct Tenant {
    std::size_t server = 0;
    double weight = 1;
    Duration job_time = 100ms;
  };

  std::string add_backlog(const Tenant& tenant) {
    std::string account = add_account(shards_of(tenant.server)[0]);
    await(cluster_.service(0).update_account(
        account, replace_with(AccountSettings{.weight = tenant.weight})));
    enqueue(0, std::vector(kMaxBatch, job_for(account)));
    enqueue(0, std::vector(kMaxBatch, job_for(account)));

    job_times_[account] = tenant.job_time;
    weights_[account] = tenant.weight;
    return account;
  }

  void start_workers(std::size_t count, std::int64_t max_jobs = 1) {
    for (std::size_t worker = 0; worker < count; ++worker) {
      cluster_.spawn(work(worker % kServers, max_jobs));
    }
  }

  void expect_shares_by_weight(Duration time) {
    time_by_account_.clear();
    pass(time);

    Duration all_time{0};
    double all_weights = 0;
    for (const auto& [account, weight] : weights_) {
      all_time += time_by_account_[account];
      all_weights += weight;
    }
    for (const auto& [account, weight] : weights_) {
      EXPECT_NEAR(time_by_account_[account] / (all_time * weight / all_weights), 1, 0.05)
          << account;
    }
  }

  std::map<std::string, double> weights_;
};

TEST_F(SharesAcrossServers, FollowTheWeightsWhateverTheJobsTake) {
  add_backlog({.server = 0, .weight = 3, .job_time = 200ms});
  add_backlog({.server = 1, .job_time = 200ms});
  add_backlog({.server = 1, .job_time = 400ms});
  add_backlog({.server = 2, .job_time = 800ms});
  start_workers(12);

  pass(3s);
  expect_shares_by_weight(25s);
}

TEST_F(SharesAcrossServers, AnAccountThatComesLateGetsNoCreditForItsAbsence) {
  add_backlog({.server = 0, .job_time = 200ms});
  add_backlog({.server = 1, .job_time = 200ms});
  start_workers(9);
  pass(10s);

  add_backlog({.server = 2, .job_time = 200ms});
  pass(1s);
  expect_shares_by_weight(15s);
}

TEST_F(SharesAcrossServers, AStreamOfNewcomersDoesNotFavourTheirServersBacklog) {
  add_backlog({.server = 0, .job_time = 500ms});
  add_backlog({.server = 1, .job_time = 500ms});

  std::vector<std::string> newcomers(20);
  std::ranges::generate(newcomers, [this] { return add_account(shards_of(0)[0]); });
  for (const std::string& account : newcomers) {
    job_times_[account] = 500ms;
  }
  cluster_.spawn(produce(newcomers, 1, 100ms));
  start_workers(3, 10);

  // No shard may move meanwhile, so this ends before the servers are evened out.
  pass(1s);
  time_by_account_.clear();
  pass(5s);

  // Each gets only about twelve leases in that time, so one lease is a large part of the ratio.
  const double ratio = 1.0 * time_by_account_["account 1"] / time_by_account_["account 2"];
  EXPECT_LT(ratio, 1.25);
  EXPECT_GT(ratio, 0.6);
}

}  // namespace
}  // namespace levee::queue
