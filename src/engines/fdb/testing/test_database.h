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

// A prefix of its own in the cluster whose file LEVEE_TEST_FDB names. Its keys are erased at the
// end. Each Kv that it opens is to the others as that of another process.
class TestDatabase final : public kv::KvSite {
 public:
  TestDatabase();
  TestDatabase(const TestDatabase&) = delete;
  ~TestDatabase() override;

  const Url& url() const { return url_; }

  std::unique_ptr<kv::Kv> open(Clock& clock) override;

  // How many attempts at a transaction have ended so, in all that were opened.
  int count(const std::string& outcome);

 private:
  Url url_;
  Metrics metrics_;
};

// What to instantiate a suite with: a maker of TestDatabases, or nothing without a cluster.
std::vector<kv::MakeKvSite> test_sites();

}  // namespace levee::fdb
