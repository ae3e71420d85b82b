#pragma once

#include <memory>
#include <vector>

#include "base/metrics.h"
#include "engines/fdb/url.h"
#include "kv/testing/kv_site.h"

namespace levee::fdb {

inline constexpr const char* kNoTestCluster =
    "LEVEE_TEST_FDB names no cluster file; ./x test sets it where fdbserver is on PATH";

bool has_test_cluster();

// A unique key prefix in the cluster whose file LEVEE_TEST_FDB names. Its keys are erased at the
// end. The Kvs that it opens behave like those of separate processes.
class TestDatabase final : public kv::KvSite {
 public:
  TestDatabase();
  TestDatabase(const TestDatabase&) = delete;
  ~TestDatabase() override;

  const Url& url() const { return url_; }

  std::unique_ptr<kv::Kv> open(Clock& clock) override;

  // Counts the transaction attempts with this outcome, over all the Kvs that were opened.
  int count(const std::string& outcome);

 private:
  Url url_;
  Metrics metrics_;
};

// The parameters for a test suite: a factory of TestDatabases, or none if there is no cluster.
std::vector<kv::MakeKvSite> test_sites();

}  // namespace levee::fdb
