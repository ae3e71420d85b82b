#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "queue/directory/assignment.h"
#include "queue/testing/cluster.h"
#include "queue/testing/harness.h"
#include "queue/testing/quiet_log.h"

namespace levee::queue {

// Three servers that have settled on who schedules each of the default tier's six shards.
class JoinedServers : public ::testing::Test {
 protected:
  static constexpr std::size_t kServers = 3;
  static constexpr std::size_t kShards = 6;

  JoinedServers();
  ~JoinedServers() override;

  template <class T>
  T run(Task<T> task) {
    return cluster_.run(std::move(task));
  }

  template <class T>
  T await(Task<Result<T>> task) {
    return must(run(std::move(task)));
  }

  void pass(Duration time);

  // The default tier's, as it is stored.
  Assignment assignment() { return read_assignment(cluster_.database()); }

  // How many shards each scheduling server has, fewest first.
  std::vector<std::size_t> shard_counts();

  // The shards of the server at that index.
  std::vector<ShardId> shards_of(std::size_t server);

  // Adds an account to the shard, and returns its name.
  std::string add_account(ShardId shard);

  // Adds an account to each of the default tier's shards.
  std::vector<std::string> add_accounts();

  void enqueue(std::size_t server, std::vector<NewJob> jobs);

  // Leases through the server until the test ends. It reports to any, as through a load balancer.
  // A job takes the time that `job_times_` has for its account.
  Task<> work(std::size_t server, std::int64_t max_jobs = 1);

  // Enqueues that many jobs at a time through any server, until the test ends.
  Task<> produce(std::vector<std::string> accounts, std::size_t batch, Duration pause);

  QuietLog quiet_;
  SimulatedCluster cluster_{kServers, 7, {.rebalancing = Rebalancing::kOff}};
  std::stop_source finished_;
  std::map<std::string, Duration> job_times_;
  std::map<std::string, Duration> time_by_account_;
  std::size_t completed_ = 0;

 private:
  std::size_t accounts_added_ = 0;
};

}  // namespace levee::queue
