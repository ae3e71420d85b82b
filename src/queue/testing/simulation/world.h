#pragma once

#include <array>
#include <map>
#include <random>
#include <stop_token>
#include <string>
#include <vector>

#include "queue/testing/cluster.h"
#include "queue/testing/harness.h"

namespace levee::queue::simulation {

inline constexpr Duration kMaxSkew = SimulatedCluster::kMaxSkew;

// One account has a concurrency, one has settings that keep changing, and one has a `max_backlog`.
inline const std::string kLimited = "limited";
inline const std::string kFree = "free";
inline const std::string kBounded = "bounded";
inline const std::array kAccounts = {kLimited, kFree, kBounded};

// How often each thing has happened, by its name.
using Tally = std::map<std::string, std::int64_t>;

// What the clients know of a job. No two accounts use the same ID.
struct JobHistory {
  Time not_before;
  Time held_until;
  int deliveries = 0;
  bool may_be_cancelled = false;
  bool may_be_completed = false;
  bool is_completed = false;
};

// What the clients of one run share.
struct World {
  World(SimulatedCluster& own_cluster, std::uint64_t seed) : cluster(own_cluster), random(seed) {}

  int below(std::size_t bound) { return random() % bound; }
  Duration below(Duration bound) { return Duration(below(bound.count())); }
  bool one_in(std::size_t count) { return below(count) == 0; }

  Service& service() { return cluster.any_service(); }
  bool is_over() const { return finished.stop_requested(); }

  // Waits for a random time. The bound is for a short run, and grows with a longer one.
  Task<> pause(Duration bound) { return cluster.sleep(below(bound * slowness)); }

  // Runs the cluster for that long. It is not for clients.
  void pass(Duration time) {
    cluster.run_until([] { return false; }, time);
  }

  // Returns once the last commit with a fault has landed.
  Task<> outlast_faults();

  // Sends each job until it is acknowledged, and expects it to run. Returns the replies in the
  // order of the jobs. A job without an ID may be added more than once.
  Task<std::vector<Enqueued>> enqueue(std::vector<NewJob> jobs);

  SimulatedCluster& cluster;
  std::mt19937_64 random;
  int slowness = 1;
  bool has_faults = true;
  std::stop_source finished;
  std::map<std::string, JobHistory> histories;
  Tally tally;
};

}  // namespace levee::queue::simulation
