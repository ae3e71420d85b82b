#include "queue/testing/cluster.h"

#include <atomic>
#include <thread>

#include "queue/directory/pairing.h"
#include "queue/storage/keys.h"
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

// While it is paused, heartbeats fail and the watch on the assignment doesn't fire.
struct HeartbeatPausingKv final : kv::Kv {
  HeartbeatPausingKv(std::unique_ptr<TierConnection> to_tier, Clock& own_clock,
                     SimulatedCluster::Transactions& cluster_counts)
      : stored(std::move(to_tier)), clock(own_clock), counts(cluster_counts) {}

  Task<Result<>> transact(Body body) override {
    int runs = 0;
    const Result<> result = co_await stored->kv().transact([&](kv::Transaction& transaction) {
      ++runs;
      body(transaction);

      const auto written = transaction.writes().lower_bound(keys::heartbeats());
      if (is_paused && written != transaction.writes().end() &&
          written->first.starts_with(keys::heartbeats())) {
        throw kv::Abort("heartbeats are paused");
      }
    });

    ++counts.all;
    counts.repeated += runs > 1 ? 1 : 0;
    counts.unknown += !result && result.error().code == Code::kUnknown ? 1 : 0;
    co_return result;
  }

  Task<Result<>> read(Query query) override { return stored->kv().read(std::move(query)); }
  bool is_shared() const override { return true; }

  Task<> watch(std::string key, kv::Value seen, std::stop_token stop) override {
    co_await stored->kv().watch(key, std::move(seen), stop);
    while (is_paused && key == keys::assignment_version() && !stop.stop_requested()) {
      co_await clock.sleep(std::chrono::milliseconds(100), stop);
    }
  }

  const std::unique_ptr<TierConnection> stored;
  Clock& clock;
  SimulatedCluster::Transactions& counts;
  std::atomic<bool> is_paused = false;
};

// On a real engine, time passes in steps of at least this, so that servers act at once and
// conflict.
constexpr Duration kLeastRealStep = std::chrono::milliseconds(25);

}  // namespace

struct SimulatedCluster::Process {
  Process(SimulatedCluster& cluster, std::string own_address)
      : address(std::move(own_address)),
        clock(cluster.clock_, Duration(cluster.random_() % kMaxSkew.count()) - kMaxSkew / 2),
        kv(cluster.tier_.connect(clock, cluster.random_()), clock, cluster.transactions_),
        gold_kv(cluster.gold_tier_.connect(clock, cluster.random_()), clock, cluster.transactions_),
        service({{std::string(kDefaultName), &kv}, {kGold, &gold_kv}}, cluster.options_,
                cluster.loop_, scope, clock, metrics, cluster.random_()) {}

  void set_faults(const kv::FaultRates& faults) {
    kv.stored->set_faults(faults);
    gold_kv.stored->set_faults(faults);
  }

  const std::string address;
  SkewedClock clock;
  HeartbeatPausingKv kv;
  HeartbeatPausingKv gold_kv;
  std::unique_ptr<Peers> peers;
  Metrics metrics;
  Scope scope;
  Service service;
};

SimulatedCluster::SimulatedCluster(std::size_t services, std::uint64_t seed, const Options& options,
                                   Joins joins, const kv::MakeKvSite& make_site)
    : random_(seed), tier_(make_site, clock_), gold_tier_(make_site, clock_), options_(options) {
  const std::unique_ptr<TierConnection> first = tier_.connect(clock_, 0);
  const std::unique_ptr<TierConnection> gold = gold_tier_.connect(clock_, 0);
  must(run_to_end(
      loop_,
      pair_databases({{std::string(kDefaultName), &first->kv()}, {kGold, &gold->kv()}}, seed)));

  while (alive_.size() < services) {
    alive_.push_back(start_process(fmt::format("server-{}", alive_.size()), joins));
  }
}

SimulatedCluster::~SimulatedCluster() = default;

SimulatedCluster::Process* SimulatedCluster::start_process(std::string address, Joins joins) {
  Process& process = *processes_.emplace_back(std::make_unique<Process>(*this, std::move(address)));
  process.set_faults(faults_);

  if (joins == Joins::kYes) {
    process.peers = network_.attach(process.address, process.service);
    process.service.join(*process.peers, process.address);
  }
  return &process;
}

Service& SimulatedCluster::service(std::size_t index) {
  return alive_.at(index)->service;
}

Service& SimulatedCluster::any_service() {
  return service(random_() % alive_.size());
}

const std::string& SimulatedCluster::address(std::size_t index) const {
  return alive_.at(index)->address;
}

double SimulatedCluster::jobs_leased_by(std::size_t index) {
  Metrics& metrics = alive_.at(index)->metrics;
  return metrics.counter("levee_jobs_total", "Jobs, by event", {{"event", "leased"}}).Value();
}

void SimulatedCluster::set_faults(const kv::FaultRates& faults) {
  faults_ = faults;
  for (Process* const process : alive_) {
    process->set_faults(faults);
  }
}

void SimulatedCluster::end_process(Process& process) {
  process.kv.stored->crash();
  process.gold_kv.stored->crash();
  process.scope.request_stop();
  network_.detach(process.address);
}

void SimulatedCluster::crash(std::size_t index) {
  end_process(*alive_.at(index));
  alive_.erase(alive_.begin() + index);
}

void SimulatedCluster::restart(std::size_t index, Joins joins) {
  end_process(*alive_.at(index));
  alive_[index] = start_process(alive_[index]->address, joins);
}

void SimulatedCluster::pause_heartbeats(std::size_t index, bool is_paused) {
  alive_.at(index)->kv.is_paused = is_paused;
  alive_.at(index)->gold_kv.is_paused = is_paused;
}

void SimulatedCluster::spawn(Task<> client) {
  ++clients_running_;
  loop_.spawn(std::move(client), [this] { --clients_running_; });
}

bool SimulatedCluster::run_until(const std::function<bool()>& is_done, Duration timeout) {
  const Time end = clock_.now() + timeout;

  for (settle(); !is_done(); settle()) {
    const Duration left = end - clock_.now();
    if (left <= Duration(0)) {
      return false;
    }
    const Duration least = tier_.is_real() ? kLeastRealStep : Duration(0);
    clock_.advance(std::min(left, std::max(clock_.until_next_alarm().value_or(left), least)));
  }
  return true;
}

// The clock stands still during a call to a real engine, so a slow machine takes no simulated time.
void SimulatedCluster::settle() {
  loop_.run_until_idle();
  if (!tier_.is_real()) {
    return;
  }

  const auto is_busy = [](const auto& process) {
    return process->kv.stored->is_busy() || process->gold_kv.stored->is_busy();
  };

  while (std::ranges::any_of(processes_, is_busy)) {
    loop_.run_until([&] { return std::ranges::none_of(processes_, is_busy); });
    loop_.run_until_idle();
  }

  if (std::exchange(copied_at_, transactions_.all) != transactions_.all) {
    const bool has_changed = tier_.refresh_copy();
    const bool has_gold_changed = gold_tier_.refresh_copy();
    if (observer_ && (has_changed || has_gold_changed)) {
      observer_(std::array{&database(), &gold_database()});
    }
  }
}

void SimulatedCluster::on_change(Observer observer) {
  observer_ = std::move(observer);
  if (!tier_.is_real()) {
    for (kv::MemoryDatabase* const each : {&database(), &gold_database()}) {
      each->on_commit([this, each] { observer_(std::array{each}); });
    }
  }
}

void SimulatedCluster::stop() {
  for (Process* const process : alive_) {
    process->scope.request_stop();
  }

  const auto is_idle = [](const auto& process) { return process->scope.is_idle(); };
  const auto has_stopped = [&] {
    return running() == 0 && network_.is_idle() && std::ranges::all_of(processes_, is_idle);
  };
  if (tier_.is_real()) {
    // A watch ends in real time, which simulated time may outrun.
    for (int tries = 0; tries < 6000 && !run_until(has_stopped, kLeastRealStep); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
  LEVEE_CHECK(run_until(has_stopped, std::chrono::minutes(1)));
}

}  // namespace levee::queue
