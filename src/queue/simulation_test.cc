#include <cstdlib>

#include "base/text.h"
#include "kv/codec.h"
#include "queue/directory/assignment.h"
#include "queue/storage/keys.h"
#include "queue/testing/audit.h"
#include "queue/testing/cluster.h"
#include "queue/testing/harness.h"
#include "queue/testing/quiet_log.h"

// Several services share two databases, while commits conflict, go missing and land late, processes
// crash, calls between them are lost and, in some runs, accounts move, indexes are damaged and
// servers take over each other's shards. A seed replays a run exactly;
// LEVEE_SIMULATION_SEEDS=1000 runs more of them.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;

constexpr int kJobsPerProducer = 20;
constexpr int kWorkers = 10;
constexpr int kFirstSideWorker = 8;
constexpr std::int64_t kAccountLimit = 3;
constexpr std::int64_t kFunctionLimit = 2;
constexpr Duration kLeaseTime = 3s;

constexpr kv::FaultRates kFrequentFaults{
    .max_latency = 20ms, .failed_read = 0.002, .repeated_body = 0.05, .unknown_commit = 0.1};
constexpr kv::FaultRates kLatencyOnly{.max_latency = 5ms};

constexpr NetworkFaults kLossyNetwork{
    .max_delay = 10ms, .refused_call = 0.02, .lost_request = 0.02, .lost_reply = 0.02};
constexpr NetworkFaults kDelaysOnly{.max_delay = 2ms};

// The limits of "serial" and "capped" are fixed, and checked. Those of "shifting" keep changing.
const std::vector<std::string> kSimulatedFunctions = {"serial", "capped", "shifting"};
const std::vector<std::string> kSimulatedAccounts = {"limited", "free"};

// In addition to the two shards that the tiers start with.
const std::vector<ShardGroup> kSimulatedShards = {{"default", "side"}, {kGold, "default"}};

// The steps are so small that a move takes many.
constexpr Options kSimulatedOptions{.move_step_bytes = 300};

enum class Accounts { kStay, kMove, kMoveAndAreDamaged };

enum class Processes { kCrash, kCrashAndNeverJoin, kLoseTheirShards };

class Simulation {
 public:
  Simulation(std::uint64_t seed, Accounts accounts, Processes processes = Processes::kCrash)
      : random_(seed),
        joins_(processes == Processes::kCrashAndNeverJoin ? Joins::kNo : Joins::kYes),
        cluster_(3, seed, kSimulatedOptions, joins_),
        accounts_(accounts),
        has_takeovers_(processes == Processes::kLoseTheirShards) {
    for (kv::MemoryDatabase* const database : databases()) {
      database->on_commit([this] { check_records(); });
    }
  }

  SimulatedCluster& cluster() { return cluster_; }

  // How many times the others have taken the shards of a server that was still running.
  int takeovers() const { return takeovers_; }

  // How many times accounts have left a database.
  std::int64_t departures() {
    return kv::load<std::int64_t>(cluster_.database(), keys::departures()) +
           kv::load<std::int64_t>(cluster_.gold_database(), keys::departures());
  }

  // Returns a digest of every delivery, with its time.
  std::size_t run() {
    cluster_.spawn(set_limits());
    cluster_.run_until([&] { return cluster_.running() == 0; }, 1s);

    cluster_.set_faults(kFrequentFaults);
    cluster_.network().set_faults(kLossyNetwork);
    start_clients();
    if (has_takeovers_) {
      disturb_servers();
    } else {
      crash_servers();
    }

    // Polls outlast this, so a wake-up that is missed fails the run.
    has_faults_ = false;
    cluster_.set_faults(kLatencyOnly);
    cluster_.network().set_faults(kDelaysOnly);
    EXPECT_TRUE(cluster_.run_until([&] { return is_drained(); }, 2min));

    finished_.request_stop();
    pass(10s);
    cluster_.skip(kIdRetention);
    pass(10s);

    EXPECT_THAT(leftovers(cluster_.database()), IsEmpty());
    EXPECT_THAT(leftovers(cluster_.gold_database()), IsEmpty());
    for (const auto& [id, history] : histories_) {
      EXPECT_TRUE(history.deliveries > 0 || history.may_be_cancelled) << id << " was lost";
    }
    cluster_.stop();
    return std::hash<std::string>{}(trace_);
  }

 private:
  using Joins = SimulatedCluster::Joins;

  // What the clients know of a job.
  struct JobHistory {
    Time not_before;
    Time held_until;
    int deliveries = 0;
    bool may_be_cancelled = false;
    bool may_be_completed = false;
  };

  int below(std::size_t bound) { return random_() % bound; }
  Duration below(Duration bound) { return Duration(below(bound.count())); }

  std::array<kv::MemoryDatabase*, 2> databases() {
    return {&cluster_.database(), &cluster_.gold_database()};
  }

  void pass(Duration time) {
    cluster_.run_until([] { return false; }, time);
  }

  void crash_servers() {
    for (int crash = 0; crash < 6; ++crash) {
      pass(below(2s));
      cluster_.restart(below(cluster_.size()), joins_);
    }
  }

  // Each trouble lasts long enough for the shards to move.
  void disturb_servers() {
    std::array troubles{&Simulation::pause_server, &Simulation::pause_server,
                        &Simulation::partition_server, &Simulation::replace_server};
    std::ranges::shuffle(troubles, random_);

    for (const auto trouble : troubles) {
      pass(1s + below(1s));
      (this->*trouble)(below(cluster_.size()));
    }
  }

  void pause_server(std::size_t index) {
    const auto has_shards = [&] {
      return std::ranges::any_of(
          read_assignment(cluster_.database()).servers, [&](const ServerEntry& server) {
            return server.address == cluster_.address(index) && !server.shards.empty();
          });
    };

    const bool had_shards = has_shards();
    cluster_.pause_heartbeats(index, true);
    pass(5s + below(2s));
    takeovers_ += had_shards && !has_shards() ? 1 : 0;
    cluster_.pause_heartbeats(index, false);
  }

  void partition_server(std::size_t index) {
    cluster_.network().cut(cluster_.address(index),
                           cluster_.address((index + 1) % cluster_.size()));
    pass(5s + below(4s));
    cluster_.network().heal();
  }

  void replace_server(std::size_t index) {
    cluster_.restart(index, Joins::kNo);
    pass(below(3s));
    cluster_.restart(index);
    pass(4s);
  }

  void start_clients() {
    for (const std::string& account : kSimulatedAccounts) {
      if (accounts_ != Accounts::kStay) {
        ++producing_;
        cluster_.spawn(keep_moving(account));
      }
      for (const std::string& function : kSimulatedFunctions) {
        ++producing_;
        cluster_.spawn(produce(job_for(account, function).path));
      }
    }
    for (int worker = 0; worker < kWorkers; ++worker) {
      cluster_.spawn(work(worker));
    }
    cluster_.spawn(administer());
    if (accounts_ == Accounts::kMoveAndAreDamaged) {
      cluster_.spawn(damage_indexes());
    }
  }

  Task<> set_limits() {
    Service& service = cluster_.any_service();
    must(co_await service.update_account(
        "limited", replace_with(AccountSettings{.concurrency = kAccountLimit})));
    must(co_await service.update_defaults(
        "serial", replace_with(FunctionDefaults{{.key_limits = {.concurrency = 1}}})));
    must(co_await service.update_defaults(
        "capped", replace_with(FunctionDefaults{{.limits = {.concurrency = kFunctionLimit}}})));
    for (const ShardGroup& group : kSimulatedShards) {
      must(co_await service.shards().create(group));
    }
  }

  Task<> keep_moving(std::string account) {
    while (has_faults_) {
      const ShardId to = 1 + below(kGoldShard + kSimulatedShards.size());
      std::ignore = co_await cluster_.any_service().shards().move(account, to);
      co_await cluster_.sleep(below(500ms));
    }

    // Long enough for its last commit to have landed.
    co_await cluster_.sleep(1s);
    --producing_;
  }

  // These records can all be made again, so no job may be lost, and no limit exceeded.
  Task<> damage_indexes() {
    while (has_faults_) {
      kv::MemoryDatabase& database = *databases()[below(databases().size())];
      const std::string& account = kSimulatedAccounts[below(kSimulatedAccounts.size())];
      const std::array ranges{
          kv::KeyRange::starting_with(keys::timers()),
          kv::KeyRange{keys::account_data(account), keys::jobs(account)},
          kv::KeyRange::starting_with(keys::all_key_queues(account)),
          kv::KeyRange::starting_with(keys::job_counts(account)),
      };

      const std::vector<kv::KeyValue> rows =
          database.scan_chunk(ranges[below(ranges.size())], 1 << 20).rows;
      if (!rows.empty()) {
        database.commit(database.begin({.writes = {{rows[below(rows.size())].key, "\xff"}}}));
      }
      co_await cluster_.sleep(below(1s));
    }
  }

  Task<> produce(FunctionPath path) {
    const bool is_serial = path.function == "serial";

    for (int number = 0; number < kJobsPerProducer; ++number) {
      const NewJob job{
          .path = path,
          .key = std::string(is_serial ? 1 : below(2), 'x' + below(3)),
          .id = fmt::format("{} {} {:03}", path.account, path.function, number),
          .payload = {std::string(below(4) == 0 ? 2000 : 10, 'p')},
          .delay = is_serial || below(3) > 0 ? 0s : below(4s),
          .priority = is_serial ? 0 : below(3),
          .max_attempts = is_serial ? kMaxAttempts : 3,
      };
      histories_[job.id].not_before = cluster_.now() + job.delay;

      while (!co_await cluster_.any_service().enqueue({job})) {
      }

      // By then the job may be running.
      co_await cluster_.sleep(below(has_takeovers_ ? 3s : 500ms));
      if (below(10) == 0) {
        histories_[job.id].may_be_cancelled = true;
        std::ignore = co_await cluster_.any_service().cancel({path.account, job.id});
      }
    }
    --producing_;
  }

  Task<> work(int worker) {
    LeaseRequest request{.max_jobs = 1 + worker % 3, .duration = kLeaseTime, .wait = 5min};
    if (worker < std::ssize(kSimulatedFunctions)) {
      request.functions = {kSimulatedFunctions[worker]};
    }
    if (worker >= kFirstSideWorker) {
      request.pool = "side";
    }

    while (!finished_.stop_requested()) {
      const auto jobs = co_await cluster_.any_service().lease(request, finished_.get_token());

      std::vector<Task<>> handling;
      for (const Job& job : jobs.value_or(std::vector<Job>())) {
        note_delivery(job);
        handling.push_back(handle(job));
      }
      co_await run_all(std::move(handling));
    }
  }

  void note_delivery(const Job& job) {
    const Time now = cluster_.now();
    JobHistory& history = histories_.at(job.id);
    EXPECT_GE(now + SimulatedCluster::kMaxSkew, history.not_before) << job.id << " came early";
    EXPECT_GE(now + SimulatedCluster::kMaxSkew, history.held_until) << job.id << " is leased twice";

    ++history.deliveries;
    history.held_until = *job.lease_expires_at;
    trace_ += fmt::format("{} {}\n", job.id, now.time_since_epoch().count());
  }

  Task<> handle(Job job) {
    // One in ten takes about as long as its lease, and races the expiry.
    co_await cluster_.sleep(has_faults_ && below(10) == 0 ? 2s + below(2s) : below(200ms));

    const std::vector<ReportAction> actions = {Complete{}, Complete{}, Fail{.retry_in = below(1s)},
                                               Release{below(2) * 300ms}, Extend{4s}};
    const auto& action = actions[has_faults_ ? below(actions.size()) : 0];

    JobHistory& history = histories_.at(job.id);
    if (history.held_until == job.lease_expires_at && !std::holds_alternative<Extend>(action)) {
      history.held_until = {};
    }
    history.may_be_completed = history.may_be_completed || std::holds_alternative<Complete>(action);

    const auto results = co_await cluster_.any_service().report({{job.lease, action}});
    if (results && results->at(0) && std::holds_alternative<Complete>(action)) {
      EXPECT_TRUE(completed_.insert(job.id).second) << job.id << " was completed twice";
    }
  }

  FunctionSettings any_settings() {
    const auto any_limits = [&] {
      return JobLimits{
          below(2) == 0 ? std::optional(1 + below(3)) : std::nullopt,
          below(2) == 0 ? std::optional(RateLimit{1, 1ms + below(1h), 1}) : std::nullopt};
    };
    return {.limits = any_limits(), .key_limits = any_limits(), .paused = below(4) == 0};
  }

  Task<> administer() {
    const FunctionPath path = job_for("free", "shifting").path;

    while (has_faults_) {
      const FunctionSettings own = any_settings();
      const FunctionDefaults defaults{any_settings()};
      const AccountSettings account{.paused = below(4) == 0};
      std::ignore = co_await cluster_.any_service().update_function(path, replace_with(own));
      std::ignore =
          co_await cluster_.any_service().update_defaults("shifting", replace_with(defaults));
      std::ignore = co_await cluster_.any_service().update_account("free", replace_with(account));
      co_await cluster_.sleep(below(1s));
    }

    // Long enough for the last commit with a fault to have landed.
    co_await cluster_.sleep(1s);
    Service& service = cluster_.any_service();
    must(co_await service.update_function(path, replace_with(FunctionSettings{})));
    must(co_await service.update_defaults("shifting", replace_with(FunctionDefaults{})));
    must(co_await service.update_account("free", replace_with(AccountSettings{})));

    while (!finished_.stop_requested()) {
      for (const std::string& account : kSimulatedAccounts) {
        must(co_await service.redrive({account}));
      }
      co_await cluster_.sleep(2s);
    }
  }

  // Runs after every commit.
  void check_records() {
    std::vector<JobRecord> jobs;
    for (kv::MemoryDatabase* const database : databases()) {
      if (accounts_ != Accounts::kMoveAndAreDamaged) {
        ASSERT_THAT(audit_problems(*database), IsEmpty());
      }
      std::ranges::move(stored_jobs(*database), std::back_inserter(jobs));
    }
    for (const std::string& account : kSimulatedAccounts) {
      ASSERT_FALSE(serves(cluster_.database(), account, false) &&
                   serves(cluster_.gold_database(), account, false));
    }

    std::map<std::string, std::int64_t> leased;
    std::set<std::string> serial_keys_seen;
    unfinished_ = 0;

    for (const JobRecord& job : jobs) {
      unfinished_ += job.has_ended() ? 0 : 1;
      if (job.stage == Stage::kLeased) {
        ++leased[job.name.account];
        ++leased[job.name.account + " " + job.function];
      }

      if (!job.is_revoked_lease()) {
        const JobHistory& history = histories_.at(job.name.id);
        ASSERT_TRUE(job.stage != Stage::kCancelled || history.may_be_cancelled);
        ASSERT_TRUE(job.stage == Stage::kCompleted ? history.may_be_completed
                                                   : !completed_.contains(job.name.id))
            << job.name.id;
      }

      // Revoked leases come first here, and then jobs in the order in which they were enqueued.
      const bool is_behind = job.function == "serial" && !job.has_ended() &&
                             !serial_keys_seen.insert(job.name.account + job.key).second;
      ASSERT_FALSE(is_behind && job.stage == Stage::kLeased) << job.name.id << " has overtaken";
    }

    ASSERT_LE(leased["limited"], kAccountLimit);
    ASSERT_LE(std::max(leased["limited capped"], leased["free capped"]), kFunctionLimit);
  }

  bool is_drained() {
    return producing_ == 0 && unfinished_ == 0 &&
           kv::load_all<Move>(cluster_.database(), keys::moves()).empty();
  }

  std::mt19937_64 random_;
  const Joins joins_;
  SimulatedCluster cluster_;
  const Accounts accounts_;
  const bool has_takeovers_;
  int takeovers_ = 0;
  std::stop_source finished_;
  bool has_faults_ = true;
  int producing_ = 0;
  int unfinished_ = 0;
  std::map<std::string, JobHistory> histories_;
  std::set<std::string> completed_;
  std::string trace_;
};

class QueueSimulation : public ::testing::Test {
  QuietLog quiet_;
};

int simulation_seeds() {
  const char* wanted = std::getenv("LEVEE_SIMULATION_SEEDS");
  return wanted == nullptr ? 8 : parse_number<int>(wanted).value();
}

TEST_F(QueueSimulation, AfterManyFaultsTheQueueDrainsWithNothingLostLeakedOrLeft) {
  for (int seed = 0; seed < simulation_seeds() && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Simulation simulation(seed, Accounts::kStay);
    simulation.run();
    EXPECT_GT(simulation.cluster().database().conflicts(), 0);
  }
}

TEST_F(QueueSimulation, TheSameHoldsWhileAccountsMoveBetweenShardsPoolsAndDatabases) {
  std::int64_t departures = 0;
  for (int seed = 0; seed < simulation_seeds() && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Simulation simulation(seed, Accounts::kMove);
    simulation.run();
    departures += simulation.departures();
  }
  EXPECT_GE(departures, simulation_seeds());
}

TEST_F(QueueSimulation, TheSameHoldsWhileIndexesAreDamagedAndRepaired) {
  for (int seed = 0; seed < simulation_seeds() && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Simulation(seed, Accounts::kMoveAndAreDamaged).run();
  }
}

TEST_F(QueueSimulation, TheSameHoldsWhileServersTakeOverShardsFromOneThatStillRuns) {
  int takeovers = 0;
  for (int seed = 0; seed < simulation_seeds() && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Simulation simulation(seed, seed % 2 == 0 ? Accounts::kStay : Accounts::kMove,
                          Processes::kLoseTheirShards);
    simulation.run();
    takeovers += simulation.takeovers();
  }
  EXPECT_GE(takeovers, simulation_seeds() / 2);
}

TEST_F(QueueSimulation, TheSameHoldsIfEveryServerIsStandalone) {
  for (int seed = 0; seed < simulation_seeds() / 2 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Simulation(seed, Accounts::kMove, Processes::kCrashAndNeverJoin).run();
  }
}

TEST_F(QueueSimulation, ASeedReplaysItsRun) {
  EXPECT_EQ(Simulation(1234, Accounts::kMove).run(), Simulation(1234, Accounts::kMove).run());
}

}  // namespace
}  // namespace levee::queue
