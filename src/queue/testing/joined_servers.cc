#include "queue/testing/joined_servers.h"

namespace levee::queue {

using namespace std::chrono_literals;

JoinedServers::JoinedServers() {
  cluster_.set_faults({.max_latency = 2ms});
  cluster_.network().set_faults({.max_delay = 500us});

  for (std::size_t shards = 1; shards < kShards; ++shards) {
    await(cluster_.service(0).shards().create({"default", "default"}));
  }
  pass(2s);
}

JoinedServers::~JoinedServers() {
  finished_.request_stop();
  cluster_.stop();
}

void JoinedServers::pass(Duration time) {
  cluster_.run_until([] { return false; }, time);
}

std::vector<std::size_t> JoinedServers::shard_counts() {
  std::vector<std::size_t> counts;
  for (const ServerEntry& server : assignment().servers) {
    if (!server.is_standalone) {
      counts.push_back(server.shards.size());
    }
  }
  std::ranges::sort(counts);
  return counts;
}

std::vector<ShardId> JoinedServers::shards_of(std::size_t server) {
  for (const ServerEntry& entry : assignment().servers) {
    if (entry.address == cluster_.address(server)) {
      return entry.shards;
    }
  }
  return {};
}

std::string JoinedServers::add_account(ShardId shard) {
  std::string account = fmt::format("account {}", ++accounts_added_);
  await(cluster_.service(0).shards().move(account, shard));
  return account;
}

std::vector<std::string> JoinedServers::add_accounts() {
  std::vector<std::string> accounts;
  for (std::size_t server = 0; server < kServers; ++server) {
    for (const ShardId shard : shards_of(server)) {
      accounts.push_back(add_account(shard));
    }
  }
  return accounts;
}

void JoinedServers::enqueue(std::size_t server, std::vector<NewJob> jobs) {
  for (Result<Enqueued>& result : await(cluster_.service(server).enqueue(std::move(jobs)))) {
    must(std::move(result));
  }
}

Task<> JoinedServers::work(std::size_t server, std::int64_t max_jobs) {
  Service& service = cluster_.service(server);
  const LeaseRequest request{.max_jobs = max_jobs, .wait = 5min};

  while (!finished_.stop_requested()) {
    const auto jobs = co_await service.lease(request, finished_.get_token());

    std::vector<Report> reports;
    Duration longest{0};
    for (const Job& job : jobs.value_or(std::vector<Job>())) {
      reports.push_back({job.lease, Complete{}});
      longest = std::max(longest, job_times_[job.path.account]);
      time_by_account_[job.path.account] += job_times_[job.path.account];
    }

    co_await cluster_.sleep(longest);
    if (co_await cluster_.any_service().report(reports)) {
      completed_ += reports.size();
    }
  }
}

Task<> JoinedServers::produce(std::vector<std::string> accounts, std::size_t batch,
                              Duration pause) {
  for (std::size_t made = 0; !finished_.stop_requested();) {
    std::vector<NewJob> jobs;
    while (jobs.size() < batch) {
      jobs.push_back(job_for(accounts[made++ % accounts.size()]));
    }
    std::ignore = co_await cluster_.any_service().enqueue(std::move(jobs));
    co_await cluster_.sleep(pause);
  }
}

}  // namespace levee::queue
