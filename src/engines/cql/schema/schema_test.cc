#include "engines/cql/schema/schema.h"

#include "engines/cql/messages/message_store.h"
#include "engines/cql/schema/keyspace.h"
#include "engines/cql/schema/version.h"
#include "engines/cql/testing/test_keyspace.h"

namespace levee::cql {
namespace {

using CqlSchema = WithKeyspace;

template <int kStep>
Task<Result<>> leave_trace(Session& session, const Url& /*url*/) {
  return session.write("INSERT INTO $keyspace.notes (shelf, name) VALUES ('trace', ?)",
                       Cells().text(std::to_string(kStep)));
}

Task<Result<>> stop_halfway(Session& /*session*/, const Url& /*url*/) {
  co_return fail(Code::kUnavailable, "crashed");
}

TEST_F(CqlSchema, KeepsTheBucketWidthThatItWasCreatedWith) {
  must(keyspace_->open("bucket=2d"));

  EXPECT_TRUE(keyspace_->open());
  EXPECT_TRUE(keyspace_->open("bucket=48h"));
  EXPECT_THAT(keyspace_->open("bucket=10d"),
              FailsWith(Code::kFailedPrecondition, "created with bucket=2d, not 10d"));

  keyspace_->write(
      "INSERT INTO $keyspace.levee_schema (store, version, bucket_hours) "
      "VALUES ('messages', 1, 240)");
  EXPECT_THAT(keyspace_->open(), FailsWith(Code::kFailedPrecondition, "one bucket width"));
}

TEST_F(CqlSchema, ANewerVersionIsRefusedByName) {
  must(keyspace_->open());
  keyspace_->write(
      "INSERT INTO $keyspace.levee_schema (store, version, bucket_hours) "
      "VALUES ('messages', 7, 240)");

  EXPECT_THAT(keyspace_->open(), FailsWith(Code::kFailedPrecondition, "schema version 7"));
}

TEST_F(CqlSchema, AnUpgradeGoesOnFromTheStepThatWasCutShort) {
  must(keyspace_->open());
  keyspace_->write("DELETE FROM $keyspace.levee_schema WHERE store = 'messages'");

  Session& session = keyspace_->session();
  const auto stored = [&] { return keyspace_->run(read_version(session, keyspace_->url())); };
  must(keyspace_->run(record_version(session, {1, std::chrono::hours(240)})));

  std::vector<UpgradeStep> steps = {&leave_trace<1>, &stop_halfway, &leave_trace<3>};
  EXPECT_FALSE(keyspace_->run(upgrade_schema(session, keyspace_->url(), *must(stored()), steps)));
  ASSERT_EQ(must(stored())->number, 2);

  steps = {&stop_halfway, &leave_trace<2>, &leave_trace<3>};
  must(keyspace_->run(upgrade_schema(session, keyspace_->url(), *must(stored()), steps)));

  EXPECT_THAT(stored(), FailsWith(Code::kFailedPrecondition, "schema version 4"));
  const Rows traces =
      keyspace_->select("SELECT COUNT(*) FROM $keyspace.notes WHERE shelf = 'trace'");
  EXPECT_EQ(traces.reader().bigint(), 3);
}

TEST_F(CqlSchema, ASetUpThatAnOlderReleaseLeftHalfMadeGetsTodaysColumns) {
  must(keyspace_->open());
  keyspace_->write("DELETE FROM $keyspace.levee_schema WHERE store = 'messages'");
  keyspace_->change_schema("ALTER TABLE $keyspace.channels DROP has_summaries");

  const auto store = must(keyspace_->open());
  EXPECT_TRUE(keyspace_->run(store->read("c", {})));
}

TEST_F(CqlSchema, LeavesAnotherProgramsTableAlone) {
  keyspace_->change_schema(
      "CREATE KEYSPACE $keyspace "
      "WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 1}");
  keyspace_->change_schema("CREATE TABLE $keyspace.messages (id int PRIMARY KEY)");

  EXPECT_THAT(keyspace_->open(),
              FailsWith(Code::kFailedPrecondition, "table messages that Levee didn't create"));
}

TEST_F(CqlSchema, AnUpgradeRefusesAnotherProgramsTableBeforeItsFirstStep) {
  must(keyspace_->open());
  keyspace_->write("DELETE FROM $keyspace.levee_schema WHERE store = 'messages'");
  Session& session = keyspace_->session();
  must(keyspace_->run(record_version(session, {1, std::chrono::hours(240)})));
  keyspace_->change_schema("DROP TABLE $keyspace.side");
  keyspace_->change_schema("CREATE TABLE $keyspace.side (id int PRIMARY KEY)");

  EXPECT_THAT(keyspace_->open(),
              FailsWith(Code::kFailedPrecondition, "table side that Levee didn't create"));
  EXPECT_EQ(must(keyspace_->run(read_version(session, keyspace_->url())))->number, 1);

  // Levee's own `transient_side` is no obstacle.
  keyspace_->change_schema("DROP TABLE $keyspace.side");
  EXPECT_TRUE(keyspace_->open());
}

TEST_F(CqlSchema, ManyProcessesMayCreateItAtOnce) {
  Metrics metrics;
  std::vector<Task<Result<std::unique_ptr<messages::MessageStore>>>> openings;
  openings.reserve(3);
  while (openings.size() < 3) {
    openings.push_back(
        open_message_store(keyspace_->url(), TestKeyspace::connect_options(), metrics));
  }

  for (auto& opened : keyspace_->run(run_all(std::move(openings)))) {
    EXPECT_EQ(must(keyspace_->run(must(std::move(opened))->high_water("c"))), messages::kBeforeAll);
  }

  const Rows replication = keyspace_->select(
      fmt::format("SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = '{}'",
                  keyspace_->url().keyspace));
  EXPECT_THAT(replication.cells, ::testing::HasSubstr("NetworkTopologyStrategy"));
}

TEST_F(CqlSchema, OneReplicaWithoutACommitLogIsRefusedUnlessTheUrlAcceptsIt) {
  keyspace_->change_schema(
      "CREATE KEYSPACE $keyspace WITH durable_writes = false "
      "AND replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 1}");

  EXPECT_THAT(keyspace_->open(), FailsWith(Code::kFailedPrecondition, "durable_writes"));
  EXPECT_TRUE(keyspace_->open("commitlog_sync=periodic"));
}

TEST(CqlKeyspace, ScyllaGetsTabletsOnlyWhereTheReplicasFitItsRacks) {
  const auto turns_tablets_off = [](Product product, int racks, int replicas) {
    const Cluster cluster{product, {.name = "dc1", .nodes = 12, .racks = racks}};
    return keyspace_statements(cluster, replicas).front().contains("tablets = {'enabled': false}");
  };

  EXPECT_FALSE(turns_tablets_off(Product::kScylla, 3, 3));
  EXPECT_FALSE(turns_tablets_off(Product::kScylla, 3, 1));
  EXPECT_FALSE(turns_tablets_off(Product::kCassandra, 1, 3));
  for (const int racks : {1, 2, 4}) {
    EXPECT_TRUE(turns_tablets_off(Product::kScylla, racks, 3)) << racks;
  }
}

TEST_F(CqlSchema, WaitsForAsManyNodesAsReplicas) {
  const auto store = must(keyspace_->open("replication=500"));
  EXPECT_THAT(keyspace_->run(store->high_water("c")),
              FailsWith(Code::kUnavailable, "replication=500 needs as many nodes"));
}

TEST_F(CqlSchema, AnUnknownDatacenterIsRefusedByName) {
  Metrics metrics;
  ConnectOptions options = TestKeyspace::connect_options();
  options.datacenter = "atlantis";

  EXPECT_THAT(keyspace_->run(open_message_store(keyspace_->url(), options, metrics)),
              FailsWith(Code::kInvalidArgument, "atlantis"));
}

}  // namespace
}  // namespace levee::cql
