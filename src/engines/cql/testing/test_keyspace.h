#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/testing/support.h"
#include "engines/cql/session.h"
#include "messages/store.h"

namespace levee::cql {

inline constexpr const char* kNoCluster = "LEVEE_TEST_CQL names no cluster; ./x test starts one";

// A unique keyspace name in the cluster that LEVEE_TEST_CQL lists as HOST[:PORT][,HOST...].
// Whatever a test creates under it is dropped at the end. The LEVEE_CQL_* variables give the
// datacenter and the credentials, as they do for the server.
class TestKeyspace {
 public:
  static bool has_cluster();

  TestKeyspace();
  TestKeyspace(const TestKeyspace&) = delete;
  ~TestKeyspace();

  // `parameters` are those of a URL, such as "bucket=1h".
  Url url(std::string_view parameters = "") const;
  static ConnectOptions connect_options();

  Result<std::unique_ptr<messages::MessageStore>> open(std::string_view parameters = "");

  // How many reads the stores from `open` have sent.
  int reads();

  Session& session() { return *session_; }

  // These run a statement directly, bypassing the stores.
  Rows select(std::string_view statement);
  void write(std::string_view statement);
  void change_schema(std::string_view statement);

  template <class T>
  T run(Task<T> task) {
    return block_on(loops_.at(0), std::move(task));
  }

 private:
  std::string name_;
  Loops loops_{1};
  Metrics store_metrics_;
  Metrics own_metrics_;
  std::unique_ptr<Session> session_;
};

// Skips its tests where there is no cluster.
class WithKeyspace : public ::testing::Test {
 protected:
  void SetUp() override;

  std::optional<TestKeyspace> keyspace_;
};

}  // namespace levee::cql
