#pragma once

#include <span>

#include "queue/testing/quiet_log.h"
#include "queue/testing/simulation/workload.h"

// Several services share two databases, while commits conflict, go missing and land late, processes
// crash, calls between them are lost and, in some runs, accounts move, indexes are damaged and
// servers take over each other's shards. In memory, a seed replays a run exactly.
namespace levee::queue {
namespace simulation {

enum class Accounts { kStay, kMove, kMoveAndAreDamaged };

enum class Processes { kCrash, kCrashAndNeverJoin, kLoseTheirShards };

struct Scenario {
  Accounts accounts = Accounts::kStay;
  Processes processes = Processes::kCrash;
  kv::MakeKvSite make_site;  // Without it, the databases are in memory.
};

// One run of every workload. It has the workers, and checks what holds for any job.
class Simulation {
 public:
  Simulation(std::uint64_t seed, const Scenario& scenario);

  // Returns a digest of every delivery, with its time.
  std::size_t run();

  const Tally& tally() const { return world_.tally; }

 private:
  SimulatedCluster::Joins joins() const;

  void run_without_faults(Task<> task);
  Task<> set_up();
  Task<> finish();
  void start_clients();
  Task<> keep_run_open(Task<> client);
  Task<> redrive_dead_jobs();

  Task<> work(int worker);
  void note_delivery(const Job& job);
  Task<> handle(Job job);

  void check_records(std::span<kv::MemoryDatabase* const> changed);
  void check_job(const JobRecord& job);
  bool is_drained();
  void check_nothing_is_left();
  void count_faults();

  const Scenario scenario_;
  SimulatedCluster cluster_;
  World world_;
  Workloads workloads_;
  std::map<std::string, Workload*> by_function_;
  JobsByTier jobs_;
  int open_clients_ = 0;
  std::string trace_;
};

}  // namespace simulation

// The simulation on two databases of a shared engine.
class QueueSimulationOnEngine : public ::testing::TestWithParam<kv::MakeKvSite> {
  QuietLog quiet_;
};

}  // namespace levee::queue
