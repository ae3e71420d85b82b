#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "queue/storage/records.h"

// Load is the number of jobs that are enqueued or leased in a second. Each server measures what
// passes through it, and reports that to the directory.
namespace levee::queue {

// How many jobs an account has enqueued or leased.
struct Traffic {
  ShardId shard = 0;
  std::string account;
  std::int64_t jobs = 0;
};

struct AccountRate {
  std::string account;
  double load = 0;

  auto fields(this auto& self) { return std::tie(self.account, self.load); }
};

// What one server saw of one shard, in the interval that ended `at`.
struct LoadReport {
  std::uint64_t server = 0;
  ShardId shard = 0;
  Time at;
  double load = 0;
  std::vector<AccountRate> busiest;

  auto fields(this auto& self) {
    return std::tie(self.server, self.shard, self.at, self.load, self.busiest);
  }
};

// Counts the traffic that passes through one server. It belongs to one loop, and its memory grows
// with the accounts that are active in one interval.
class LoadMeter {
 public:
  LoadMeter(std::uint64_t server, Time now) : server_(server), since_(now) {}

  std::uint64_t server() const { return server_; }

  // If an account has moved, all its traffic in this interval counts for its new shard.
  void add(const std::vector<Traffic>& traffic);

  // Ends the interval. A shard without traffic gets no report.
  std::vector<LoadReport> report(Time now);

 private:
  struct Tally {
    ShardId shard = 0;
    std::int64_t jobs = 0;
  };

  const std::uint64_t server_;
  Time since_;
  absl::flat_hash_map<std::string, Tally> tallies_;
};

}  // namespace levee::queue
