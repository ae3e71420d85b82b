#include "engines/cql/testing/test_keyspace.h"

#include <cstdlib>
#include <random>

#include "engines/cql/messages/message_store.h"

namespace levee::cql {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

bool TestKeyspace::has_cluster() {
  return !variable("LEVEE_TEST_CQL").empty();
}

TestKeyspace::TestKeyspace()
    : name_(fmt::format("levee_test_{:08x}", std::random_device()())),
      session_(must(Session::create(url(), connect_options(), own_metrics_))) {
  must(run(session_->connect()));
}

TestKeyspace::~TestKeyspace() {
  const Result<> dropped = run(session_->change_schema("DROP KEYSPACE IF EXISTS $keyspace"));
  EXPECT_TRUE(dropped) << dropped.error().message;
}

Url TestKeyspace::url(std::string_view parameters) const {
  return must(
      parse_url(fmt::format("cql://{}/{}?{}", variable("LEVEE_TEST_CQL"), name_, parameters)));
}

ConnectOptions TestKeyspace::connect_options() {
  return {
      .datacenter = variable("LEVEE_CQL_DATACENTER"),
      .user = variable("LEVEE_CQL_USER"),
      .password = variable("LEVEE_CQL_PASSWORD"),
  };
}

Result<std::unique_ptr<messages::MessageStore>> TestKeyspace::open(std::string_view parameters) {
  return run(open_message_store(url(parameters), connect_options(), store_metrics_));
}

int TestKeyspace::reads() {
  return store_metrics_.counter("levee_cql_statements_total", "", {{"kind", "read"}}).Value();
}

Rows TestKeyspace::select(std::string_view statement) {
  return must(run(session_->read(statement, {})));
}

void TestKeyspace::write(std::string_view statement) {
  must(run(session_->write(statement, {})));
}

void TestKeyspace::change_schema(std::string_view statement) {
  must(run(session_->change_schema(statement)));
}

void WithKeyspace::SetUp() {
  if (!TestKeyspace::has_cluster()) {
    GTEST_SKIP() << kNoCluster;
  }
  keyspace_.emplace();
}

}  // namespace levee::cql
