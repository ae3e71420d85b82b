#include "queue/testing/simulation/simulation.h"

#include <ranges>

#include "kv/codec.h"
#include "queue/directory/directory.h"
#include "queue/storage/keys.h"
#include "queue/testing/audit.h"
#include "queue/testing/simulation/troubles.h"

namespace levee::queue::simulation {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;

constexpr int kWorkers = 10;
constexpr int kFirstSideWorker = 8;
constexpr Duration kLeaseTime = 3s;

// The first workers each ask for one of these, and the others for all functions.
const std::vector<std::string> kSpecialities = {"serial", "capped", "shifting", "vendor"};

constexpr kv::FaultRates kFrequentFaults{
    .max_latency = 20ms, .failed_read = 0.002, .repeated_body = 0.05, .unknown_commit = 0.1};
constexpr kv::FaultRates kLatencyOnly{.max_latency = 5ms};

constexpr NetworkFaults kLossyNetwork{
    .max_delay = 10ms, .refused_call = 0.02, .lost_request = 0.02, .lost_reply = 0.02};
constexpr NetworkFaults kDelaysOnly{.max_delay = 2ms};

// In addition to the two shards that the tiers start with.
const std::vector<ShardGroup> kFurtherShards = {{"default", "side"}, {kGold, "default"}};

// The steps are so small that a move takes many.
constexpr Options kSmallSteps{.move_step_bytes = 500};

// Servers take this many times as long to lose their shards as to crash.
constexpr int kTakeoverSlowness = 5;

}  // namespace

Simulation::Simulation(std::uint64_t seed, const Scenario& scenario)
    : scenario_(scenario),
      cluster_(3, seed, kSmallSteps, joins(), scenario.make_site),
      world_(cluster_, seed) {
  world_.slowness = scenario.processes == Processes::kLoseTheirShards ? kTakeoverSlowness : 1;

  for (const auto make :
       {make_plain_jobs, make_schedules, make_debounce, make_dependencies, make_durable_steps,
        make_time_limits, make_second_thoughts, make_shared_limits}) {
    Workload& workload = *workloads_.emplace_back(make(world_));
    for (const std::string& function : workload.functions()) {
      by_function_[function] = &workload;
    }
  }
  cluster_.on_change([this](auto changed) { check_records(changed); });
}

SimulatedCluster::Joins Simulation::joins() const {
  return scenario_.processes == Processes::kCrashAndNeverJoin ? SimulatedCluster::Joins::kNo
                                                              : SimulatedCluster::Joins::kYes;
}

std::size_t Simulation::run() {
  run_without_faults(set_up());

  cluster_.set_faults(kFrequentFaults);
  cluster_.network().set_faults(kLossyNetwork);
  start_clients();
  if (scenario_.processes == Processes::kLoseTheirShards) {
    disturb_servers(world_);
  } else {
    crash_servers(world_, joins());
  }

  // Polls outlast this, so a wake-up that is missed fails the run.
  world_.has_faults = false;
  cluster_.set_faults(kLatencyOnly);
  cluster_.network().set_faults(kDelaysOnly);
  EXPECT_TRUE(cluster_.run_until([&] { return is_drained(); }, 2min))
      << open_clients_ << " clients are still at work";

  world_.finished.request_stop();
  run_without_faults(finish());
  check_nothing_is_left();
  count_faults();

  cluster_.stop();
  return std::hash<std::string>{}(trace_);
}

void Simulation::run_without_faults(Task<> task) {
  cluster_.spawn(std::move(task));
  EXPECT_TRUE(cluster_.run_until([&] { return cluster_.running() == 0; }, 1min));
}

Task<> Simulation::set_up() {
  for (const ShardGroup& group : kFurtherShards) {
    must(co_await world_.service().shards().create(group));
  }
  for (const auto& workload : workloads_) {
    co_await workload->set_up();
  }
}

Task<> Simulation::finish() {
  for (const auto& workload : workloads_) {
    co_await workload->finish();
  }
}

void Simulation::start_clients() {
  for (const auto& workload : workloads_) {
    cluster_.spawn(keep_run_open(workload->run()));
  }
  for (int worker = 0; worker < kWorkers; ++worker) {
    cluster_.spawn(work(worker));
  }
  cluster_.spawn(redrive_dead_jobs());

  if (scenario_.accounts != Accounts::kStay) {
    const ShardId shard_count = kGoldShard + std::ssize(kFurtherShards);
    for (const std::string& account : kAccounts) {
      cluster_.spawn(keep_run_open(keep_moving(world_, account, shard_count)));
    }
  }
  if (scenario_.accounts == Accounts::kMoveAndAreDamaged) {
    cluster_.spawn(damage_indexes(world_));
  }
}

Task<> Simulation::keep_run_open(Task<> client) {
  ++open_clients_;
  co_await std::move(client);
  --open_clients_;
}

Task<> Simulation::redrive_dead_jobs() {
  co_await world_.outlast_faults();
  while (!world_.is_over()) {
    for (const std::string& account : kAccounts) {
      must(co_await world_.service().redrive({account}));
    }
    co_await cluster_.sleep(2s);
  }
}

Task<> Simulation::work(int worker) {
  LeaseRequest request{.max_jobs = 1 + worker % 3, .duration = kLeaseTime, .wait = 5min};
  if (worker < std::ssize(kSpecialities)) {
    request.functions = {kSpecialities[worker]};
  }
  if (worker >= kFirstSideWorker) {
    request.pool = "side";
  }

  while (!world_.is_over()) {
    const auto jobs = co_await world_.service().lease(request, world_.finished.get_token());

    std::vector<Task<>> handling;
    for (const Job& job : jobs.value_or(std::vector<Job>())) {
      note_delivery(job);
      handling.push_back(handle(job));
    }
    co_await run_all(std::move(handling));
  }
}

void Simulation::note_delivery(const Job& job) {
  const Time now = cluster_.now();
  JobHistory& history = world_.histories[job.id];
  EXPECT_GE(now + kMaxSkew, history.not_before) << job.id << " came early";
  EXPECT_GE(now + kMaxSkew, history.held_until) << job.id << " is leased twice";

  ++history.deliveries;
  history.held_until = *job.lease_expires_at;
  ++world_.tally["deliveries"];
  trace_ += fmt::format("{} {}\n", job.id, now.time_since_epoch().count());
  by_function_.at(job.path.function)->note_delivery(job);
}

Task<> Simulation::handle(Job job) {
  // One in ten takes about as long as its lease, and races the expiry.
  const bool is_slow = world_.has_faults && world_.one_in(10);
  co_await cluster_.sleep(is_slow ? 2s + world_.below(2s) : world_.below(200ms));

  const std::vector<ReportAction> actions = {Complete{}, Complete{},
                                             Fail{.retry_in = world_.below(1s)},
                                             Release{world_.below(2) * 300ms}, Extend{4s}};
  ReportAction action = actions[world_.has_faults ? world_.below(actions.size()) : 0];
  const bool is_complete = std::holds_alternative<Complete>(action);
  Workload& workload = *by_function_.at(job.path.function);
  workload.prepare(job, action);

  JobHistory& history = world_.histories.at(job.id);
  if (history.held_until == job.lease_expires_at && !std::holds_alternative<Extend>(action)) {
    history.held_until = {};
  }
  history.may_be_completed = history.may_be_completed || is_complete;

  const Time sent_at = cluster_.now();
  const auto results = co_await world_.service().report({{job.lease, action}});
  if (results && results->at(0)) {
    EXPECT_FALSE(is_complete && std::exchange(history.is_completed, true))
        << job.id << " was completed twice";
    workload.note_accepted(job, action, sent_at);
  }
}

void Simulation::check_records(std::span<kv::MemoryDatabase* const> changed) {
  // Every later commit would report the same.
  if (::testing::Test::HasFatalFailure()) {
    return;
  }

  for (kv::MemoryDatabase* const database : changed) {
    if (scenario_.accounts != Accounts::kMoveAndAreDamaged) {
      ASSERT_THAT(audit_problems(*database), IsEmpty());
    }
    jobs_.at(database == &cluster_.gold_database()) = stored_jobs(*database);
  }
  for (const std::string& account : kAccounts) {
    ASSERT_FALSE(serves(cluster_.database(), account, false) &&
                 serves(cluster_.gold_database(), account, false));
  }

  if (!world_.is_over()) {
    for (const auto& workload : workloads_) {
      workload->check_records(jobs_);
    }
  }
  for (const JobRecord& job : jobs_ | std::views::join) {
    check_job(job);
  }
}

// From the moment when a job is stored, it must run unless it is cancelled.
void Simulation::check_job(const JobRecord& job) {
  if (job.is_revoked_lease() || !job.debounced_into.empty()) {
    return;
  }

  const JobHistory& history = world_.histories[job.name.id];
  ASSERT_TRUE(job.stage != Stage::kCancelled || history.may_be_cancelled) << job.name.id;
  ASSERT_TRUE(job.stage == Stage::kCompleted ? history.may_be_completed : !history.is_completed)
      << job.name.id;
}

bool Simulation::is_drained() {
  return open_clients_ == 0 &&
         std::ranges::all_of(jobs_ | std::views::join, &JobRecord::has_ended) &&
         kv::load_all<Move>(cluster_.database(), keys::moves()).empty();
}

void Simulation::check_nothing_is_left() {
  world_.pass(10s);
  cluster_.skip(kIdRetention);
  world_.pass(10s);

  EXPECT_THAT(leftovers(cluster_.database()), IsEmpty());
  EXPECT_THAT(leftovers(cluster_.gold_database()), IsEmpty());
  for (const auto& [id, history] : world_.histories) {
    EXPECT_TRUE(history.may_be_completed || history.may_be_cancelled) << id << " was lost";
  }
}

void Simulation::count_faults() {
  Tally& tally = world_.tally;
  tally["jobs"] = std::ssize(world_.histories);
  tally["transactions"] = cluster_.transactions().all;
  tally["transactions run again"] = cluster_.transactions().repeated;
  tally["unknown commits"] = cluster_.transactions().unknown;

  for (kv::MemoryDatabase* const database : {&cluster_.database(), &cluster_.gold_database()}) {
    tally["moves between databases"] += kv::load<std::int64_t>(*database, keys::departures());
    if (!scenario_.make_site) {
      tally["conflicts"] += database->conflicts();
    }
  }
}

}  // namespace levee::queue::simulation
