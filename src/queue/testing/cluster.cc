#include "queue/testing/cluster.h"

#include "queue/directory/pairing.h"
#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

class SkewedClock final : public Clock {
 public:
  SkewedClock(Clock& base, Duration offset) : base_(base), offset_(offset) {}

  Time now() const override { return base_.now() + offset_; }

  std::unique_ptr<Alarm> set_alarm(Duration delay, Callback callback) override {
    return base_.set_alarm(delay, std::move(callback));
  }

 private:
  Clock& base_;
  const Duration offset_;
};

}  // namespace

struct SimulatedCluster::Process {
  explicit Process(SimulatedCluster& cluster)
      : clock(cluster.clock_, Duration(cluster.random_() % kMaxSkew.count()) - kMaxSkew / 2),
        kv(cluster.database_, clock, cluster.random_()),
        gold_kv(cluster.gold_database_, clock, cluster.random_()),
        service({{std::string(kDefaultName), &kv}, {kGold, &gold_kv}}, cluster.options_,
                cluster.loop_, scope, clock, metrics, cluster.random_()) {}

  void set_faults(const kv::FaultRates& faults) {
    kv.set_faults(faults);
    gold_kv.set_faults(faults);
  }

  SkewedClock clock;
  kv::MemoryKv kv;
  kv::MemoryKv gold_kv;
  Metrics metrics;
  Scope scope;
  Service service;
};

SimulatedCluster::SimulatedCluster(std::size_t services, std::uint64_t seed, const Options& options)
    : random_(seed), options_(options) {
  kv::MemoryKv kv(database_, clock_);
  kv::MemoryKv gold_kv(gold_database_, clock_);
  must(run_to_end(loop_,
                  pair_databases({{std::string(kDefaultName), &kv}, {kGold, &gold_kv}}, seed)));

  while (alive_.size() < services) {
    alive_.push_back(start_process());
  }
}

SimulatedCluster::~SimulatedCluster() = default;

SimulatedCluster::Process* SimulatedCluster::start_process() {
  Process& process = *processes_.emplace_back(std::make_unique<Process>(*this));
  process.set_faults(faults_);
  return &process;
}

Service& SimulatedCluster::service(std::size_t index) {
  return alive_.at(index)->service;
}

Service& SimulatedCluster::any_service() {
  return service(random_() % alive_.size());
}

void SimulatedCluster::set_faults(const kv::FaultRates& faults) {
  faults_ = faults;
  for (Process* const process : alive_) {
    process->set_faults(faults);
  }
}

void SimulatedCluster::crash_one() {
  Process*& victim = alive_[random_() % alive_.size()];
  victim->kv.crash();
  victim->gold_kv.crash();
  victim->scope.request_stop();
  victim = start_process();
}

void SimulatedCluster::spawn(Task<> client) {
  ++clients_running_;
  loop_.spawn(std::move(client), [this] { --clients_running_; });
}

bool SimulatedCluster::run_until(const std::function<bool()>& is_done, Duration timeout) {
  const Time end = clock_.now() + timeout;

  for (loop_.run_until_idle(); !is_done(); loop_.run_until_idle()) {
    const Duration left = end - clock_.now();
    if (left <= Duration(0)) {
      return false;
    }
    clock_.advance(std::min(left, clock_.until_next_alarm().value_or(left)));
  }
  return true;
}

void SimulatedCluster::stop() {
  for (Process* const process : alive_) {
    process->scope.request_stop();
  }

  const auto is_idle = [](const auto& process) { return process->scope.is_idle(); };
  LEVEE_CHECK(run_until([&] { return running() == 0 && std::ranges::all_of(processes_, is_idle); },
                        std::chrono::minutes(1)));
}

}  // namespace levee::queue
