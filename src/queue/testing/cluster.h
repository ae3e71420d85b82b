#pragma once

#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "base/testing/manual_clock.h"
#include "kv/testing/memory_kv.h"
#include "queue/service.h"

namespace levee::queue {

// Queue services that share the MemoryDatabases of two tiers, as processes would, each with a clock
// that is a little off. All run on one loop in simulated time, so the seed decides everything.
class SimulatedCluster {
 public:
  // The most by which two of the clocks differ.
  static constexpr Duration kMaxSkew = std::chrono::milliseconds(800);

  SimulatedCluster(std::size_t services, std::uint64_t seed, const Options& options = {});
  ~SimulatedCluster();

  kv::MemoryDatabase& database() { return database_; }
  kv::MemoryDatabase& gold_database() { return gold_database_; }

  Service& service(std::size_t index);
  Service& any_service();

  void set_faults(const kv::FaultRates& faults);

  // Replaces a service, whatever it is in the middle of, with a new one.
  void crash_one();

  // Starts a client.
  void spawn(Task<> client);
  std::size_t running() const { return clients_running_; }

  Time now() const { return clock_.now(); }
  Task<> sleep(Duration time) { return clock_.sleep(time); }

  // Goes from one event to the next. Returns false if `timeout` passes before `is_done` holds.
  bool run_until(const std::function<bool()>& is_done, Duration timeout);

  // Lets a long time pass in one step.
  void skip(Duration time) { clock_.advance(time); }

  // Stops the services, and waits for them and the clients.
  void stop();

 private:
  struct Process;

  Process* start_process();

  std::mt19937_64 random_;
  ManualClock clock_;
  Loop loop_;
  kv::MemoryDatabase database_;
  kv::MemoryDatabase gold_database_;
  const Options options_;
  kv::FaultRates faults_;
  std::vector<std::unique_ptr<Process>> processes_;  // Including those that have crashed.
  std::vector<Process*> alive_;
  std::size_t clients_running_ = 0;
};

}  // namespace levee::queue
