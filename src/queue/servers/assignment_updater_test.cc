#include "queue/moves/relocation.h"
#include "queue/storage/keys.h"
#include "queue/testing/audit.h"
#include "queue/testing/joined_servers.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class ShardAssignment : public JoinedServers {
 protected:
  // A job that is enqueued through any server reaches a long poll on any.
  void expect_jobs_to_cross(const std::vector<std::string>& accounts) {
    for (std::size_t turn = 0; turn < accounts.size() * kServers; ++turn) {
      const std::size_t poller = turn % cluster_.size();
      std::optional<Result<std::vector<Job>>> jobs;
      cluster_.spawn(keep_result(cluster_.service(poller).lease({.wait = 5s}), jobs));
      pass(50ms);

      const Time enqueued_at = cluster_.now();
      enqueue((poller + 1) % cluster_.size(), {job_for(accounts[turn / kServers])});
      cluster_.run_until([&] { return jobs.has_value(); }, 1min);
      ASSERT_EQ(must(*jobs).size(), 1);
      EXPECT_LT(cluster_.now() - enqueued_at, SimulatedCluster::kMaxSkew + 50ms);
      must(await(cluster_.service(poller).report({{(*jobs)->at(0).lease, Complete{}}})).at(0));
    }
  }

  void overwrite(const std::string& key, kv::Value value) {
    kv::MemoryDatabase& database = cluster_.database();
    database.commit(database.begin({.writes = {{key, std::move(value)}}}));
  }

  static Task<bool> leave(Service& service) {
    co_await service.leave();
    co_return true;
  }
};

TEST_F(ShardAssignment, IdleShardsAreSpreadByNumberAndStayWhereTheyAre) {
  EXPECT_THAT(shard_counts(), ElementsAre(2, 2, 2));

  const std::uint64_t version = assignment().version;
  pass(30s);
  EXPECT_EQ(assignment().version, version);

  for (const Shard& shard : await(cluster_.service(1).shards().list())) {
    kv::Reader& database =
        shard.record.tier == kGold ? cluster_.gold_database() : cluster_.database();
    EXPECT_EQ(shard.server, read_assignment(database).server_of(shard.record.id)->address);
  }
}

TEST_F(ShardAssignment, TwoBusyShardsOfOneServerAreSeparated) {
  const std::vector<ShardId> busy = shards_of(0);
  cluster_.spawn(produce({add_account(busy[0]), add_account(busy[1])}, 20, 200ms));
  cluster_.spawn(work(1, 20));

  pass(11s);
  const Assignment balanced = assignment();
  EXPECT_NE(balanced.server_of(busy[0]), balanced.server_of(busy[1]));

  pass(20s);
  EXPECT_EQ(assignment().version, balanced.version);
}

TEST_F(ShardAssignment, ADeadServersShardsAreServedWithinFiveSeconds) {
  enqueue(0, {job_for(add_account(shards_of(2)[0]))});
  const std::string other = add_account(shards_of(2)[1]);
  cluster_.spawn(work(0));
  cluster_.run_until([&] { return completed_ == 1; }, 1s);

  cluster_.crash(2);
  const Time crashed_at = cluster_.now();
  pass(10ms);
  enqueue(1, {job_for(other)});

  EXPECT_TRUE(cluster_.run_until([&] { return completed_ == 2; }, 1min));
  EXPECT_LT(cluster_.now() - crashed_at, 5s);
  EXPECT_THAT(shard_counts(), ElementsAre(3, 3));
}

TEST_F(ShardAssignment, AServerThatLeavesHandsOverItsShardsAtOnce) {
  enqueue(0, {job_for(add_account(shards_of(2)[0]))});
  pass(SimulatedCluster::kMaxSkew);
  run(leave(cluster_.service(2)));
  cluster_.crash(2);

  EXPECT_THAT(shard_counts(), ElementsAre(3, 3));
  pass(50ms);
  EXPECT_EQ(await(cluster_.service(0).lease({})).size(), 1);
}

TEST_F(ShardAssignment, LeavingEndsEvenIfTheDatabaseIsDown) {
  cluster_.set_faults({.failed_read = 1});
  const Time began_at = cluster_.now();
  run(leave(cluster_.service(0)));
  EXPECT_LE(cluster_.now() - began_at, 2s);
}

TEST_F(ShardAssignment, NobodyDiesWhileTheDatabaseIsDown) {
  const std::uint64_t version = assignment().version;
  cluster_.set_faults({.max_latency = 2ms, .failed_read = 1});
  pass(10s);
  cluster_.set_faults({.max_latency = 2ms});
  pass(5s);
  EXPECT_EQ(assignment().version, version);
}

TEST_F(ShardAssignment, ALoneServerServesAtOnceAfterACrash) {
  for (const std::string& account : add_accounts()) {
    enqueue(0, {job_for(account)});
  }
  pass(SimulatedCluster::kMaxSkew);
  cluster_.crash(2);
  cluster_.crash(1);
  cluster_.restart(0);

  const Time started_at = cluster_.now();
  EXPECT_EQ(await(cluster_.service(0).lease({.max_jobs = 10})).size(), kShards);
  EXPECT_LT(cluster_.now() - started_at, 50ms);

  pass(5s);
  EXPECT_THAT(shard_counts(), ElementsAre(kShards));
}

TEST_F(ShardAssignment, AServerThatIsTakenForDeadComesBack) {
  const std::vector<std::string> accounts = add_accounts();
  cluster_.pause_heartbeats(0, true);
  pass(5s);
  EXPECT_THAT(shard_counts(), ElementsAre(3, 3));

  cluster_.pause_heartbeats(0, false);
  pass(2s);
  EXPECT_THAT(shard_counts(), ElementsAre(2, 2, 2));
  expect_jobs_to_cross(accounts);
}

TEST_F(ShardAssignment, ServersThatCannotReachEachOtherWorkStandalone) {
  const std::vector<std::string> accounts = add_accounts();
  cluster_.network().loop_back();
  pass(7s);

  EXPECT_THAT(shard_counts(), ElementsAre(kShards));
  const std::uint64_t version = assignment().version;
  expect_jobs_to_cross(accounts);
  pass(10s);
  EXPECT_EQ(assignment().version, version);
}

TEST_F(ShardAssignment, AServerThatLosesAnotherIsStandaloneUntilItReachesItAgain) {
  const std::vector<std::string> accounts = add_accounts();
  cluster_.network().cut(cluster_.address(0), cluster_.address(1));
  pass(8s);
  EXPECT_THAT(shards_of(0), IsEmpty());
  expect_jobs_to_cross(accounts);

  cluster_.network().heal();
  pass(3s);
  EXPECT_THAT(shard_counts(), ElementsAre(2, 2, 2));
}

TEST_F(ShardAssignment, AServerThatNeverJoinsWorksBesideTheOthers) {
  const std::vector<std::string> accounts = add_accounts();
  cluster_.restart(2, SimulatedCluster::Joins::kNo);
  pass(5s);

  EXPECT_THAT(shard_counts(), ElementsAre(3, 3));
  expect_jobs_to_cross(accounts);
}

TEST_F(ShardAssignment, DamagedRecordsAreReplaced) {
  const std::vector<std::string> accounts = add_accounts();

  for (const kv::Value& value : {kv::Value("\xff"), kv::Value()}) {
    for (const std::string& key : {keys::heartbeat(assignment().servers[0].id), keys::assignment(),
                                   keys::assignment_version()}) {
      overwrite(key, value);
      pass(3s);
      EXPECT_THAT(shard_counts(), ElementsAre(2, 2, 2));
      EXPECT_THAT(audit_problems(cluster_.database()), IsEmpty());
    }
  }
  expect_jobs_to_cross(accounts);
}

TEST_F(ShardAssignment, TheAssignmentThatARelocationCopiesDoesNoHarm) {
  for (const std::string& account : add_accounts()) {
    enqueue(0, {job_for(account)});
  }

  ManualClock clock;
  Loop loop;
  kv::MemoryDatabase old_database;
  kv::MemoryDatabase new_database;
  kv::Transaction::Writes rows;
  for (const kv::KeyValue& row : cluster_.database().scan_chunk(keys::all(), 1 << 20).rows) {
    rows[row.key] = row.value;
  }
  old_database.commit(old_database.begin({.writes = rows}));

  kv::MemoryKv old_kv(old_database, clock);
  kv::MemoryKv new_kv(new_database, clock);
  must(run_to_end(loop, relocate(old_kv, new_kv, 1)));
  ASSERT_EQ(read_assignment(new_database).servers.size(), kServers);

  clock.advance(1s + (cluster_.now() - clock.now()));
  Metrics metrics;
  Scope scope;
  Service service({{"default", &new_kv}}, {}, loop, scope, clock, metrics, 1);
  EXPECT_EQ(must(run_to_end(loop, service.lease({.max_jobs = 10}))).size(), kShards);

  for (int step = 0; step < 50; ++step) {
    clock.advance(100ms);
    loop.run_until_idle();
  }
  EXPECT_EQ(read_assignment(new_database).first_server(), nullptr);

  scope.request_stop();
  loop.run_until([&] { return scope.is_idle(); });
}

}  // namespace
}  // namespace levee::queue
