#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "queue/storage/records.h"
#include "queue/testing/simulation/world.h"

namespace levee::queue::simulation {

// The jobs of the accounts that each tier serves, at one moment.
using JobsByTier = std::array<std::vector<JobRecord>, 2>;

// The clients of one feature, with the checks of what it promises. All workloads run together.
class Workload {
 public:
  explicit Workload(World& world) : world_(world) {}
  virtual ~Workload() = default;

  // It hears of the deliveries and reports of these functions' jobs.
  virtual std::vector<std::string> functions() const = 0;

  // Runs before the faults begin.
  virtual Task<> set_up() { co_return; }

  // The run lasts until this has returned and every job has ended.
  virtual Task<> run() = 0;

  // Runs after that. It checks the outcome, and removes what would outlast a drained queue.
  virtual Task<> finish() { co_return; }

  virtual void note_delivery(const Job& /*job*/) {}

  // May add to a report before it is sent.
  virtual void prepare(const Job& /*job*/, ReportAction& /*action*/) {}
  virtual void note_accepted(const Job& /*job*/, const ReportAction& /*action*/, Time /*sent_at*/) {
  }

  // Runs after every change to the records, until the run is over.
  virtual void check_records(const JobsByTier& /*jobs*/) {}

 protected:
  World& world_;
};

using Workloads = std::vector<std::unique_ptr<Workload>>;

// Each is in the file of its name.
std::unique_ptr<Workload> make_plain_jobs(World& world);
std::unique_ptr<Workload> make_schedules(World& world);
std::unique_ptr<Workload> make_debounce(World& world);
std::unique_ptr<Workload> make_dependencies(World& world);
std::unique_ptr<Workload> make_durable_steps(World& world);
std::unique_ptr<Workload> make_time_limits(World& world);
std::unique_ptr<Workload> make_second_thoughts(World& world);
std::unique_ptr<Workload> make_shared_limits(World& world);

}  // namespace levee::queue::simulation
