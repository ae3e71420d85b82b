#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "base/testing/manual_clock.h"
#include "kv/testing/memory_kv.h"
#include "queue/service.h"
#include "queue/testing/network.h"
#include "queue/testing/simulated_tier.h"

namespace levee::queue {

// Queue services that share the databases of two tiers, as processes would, each with a clock that
// is a little off. All run on one loop in simulated time, so in memory the seed decides everything.
class SimulatedCluster {
 public:
  // The most by which two of the clocks differ.
  static constexpr Duration kMaxSkew = std::chrono::milliseconds(800);

  // Whether a service is given the network. One that isn't stays standalone.
  enum class Joins { kYes, kNo };

  struct Transactions {
    std::int64_t all = 0;
    std::int64_t repeated = 0;  // After a conflict, or as if there had been one.
    std::int64_t unknown = 0;
  };

  // The databases are in memory, unless `make_site` gives those of a shared engine.
  SimulatedCluster(std::size_t services, std::uint64_t seed, const Options& options = {},
                   Joins joins = Joins::kYes, const kv::MakeKvSite& make_site = nullptr);
  ~SimulatedCluster();

  // On a real engine these are copies, which are brought up to date before time passes.
  kv::MemoryDatabase& database() { return tier_.records(); }
  kv::MemoryDatabase& gold_database() { return gold_tier_.records(); }

  // Calls the observer after each commit, or on a real engine after each update of the copies.
  using Observer = std::function<void(std::span<kv::MemoryDatabase* const> changed)>;
  void on_change(Observer observer);

  const Transactions& transactions() const { return transactions_; }

  SimulatedNetwork& network() { return network_; }

  std::size_t size() const { return alive_.size(); }
  Service& service(std::size_t index);
  Service& any_service();
  const std::string& address(std::size_t index) const;
  double jobs_leased_by(std::size_t index);

  void set_faults(const kv::FaultRates& faults);

  // Ends a service, whatever it is in the middle of. The later ones move up.
  void crash(std::size_t index);

  // The same, but a new one takes its place and its address.
  void restart(std::size_t index, Joins joins = Joins::kYes);

  // Meanwhile the service seems dead to the others, and doesn't learn that they take its shards.
  void pause_heartbeats(std::size_t index, bool is_paused);

  // Starts a client.
  void spawn(Task<> client);
  std::size_t running() const { return clients_running_; }

  Time now() const { return clock_.now(); }
  Task<> sleep(Duration time) { return clock_.sleep(time); }

  // Goes from one event to the next. Returns false if `timeout` passes before `is_done` holds.
  bool run_until(const std::function<bool()>& is_done, Duration timeout);

  // Runs the task as a client. It must end within a simulated minute.
  template <class T>
  T run(Task<T> task) {
    std::optional<T> result;
    spawn(keep_result(std::move(task), result));
    LEVEE_CHECK(run_until([&] { return result.has_value(); }, std::chrono::minutes(1)));
    return std::move(*result);
  }

  // Lets a long time pass in one step.
  void skip(Duration time) { clock_.advance(time); }

  // Stops the services, and waits for them and the clients.
  void stop();

 private:
  struct Process;

  Process* start_process(std::string address, Joins joins);
  void end_process(Process& process);

  // Runs all that can run before time passes.
  void settle();

  std::mt19937_64 random_;
  ManualClock clock_;
  Loop loop_;
  SimulatedNetwork network_{loop_, clock_, random_()};
  SimulatedTier tier_;
  SimulatedTier gold_tier_;
  Observer observer_;
  Transactions transactions_;
  std::int64_t copied_at_ = -1;  // How many transactions had ended then.
  const Options options_;
  kv::FaultRates faults_;
  std::vector<std::unique_ptr<Process>> processes_;  // Including those that have crashed.
  std::vector<Process*> alive_;
  std::size_t clients_running_ = 0;
};

}  // namespace levee::queue
