#include "engines/fdb/testing/test_database.h"

#include <cstdlib>
#include <random>

#include "engines/fdb/fdb_kv.h"
#include "engines/fdb/transactor.h"

namespace levee::fdb {
namespace {

constexpr std::size_t kRowsPerErasure = 1000;

std::string test_cluster_file() {
  const char* const value = std::getenv("LEVEE_TEST_FDB");
  return value == nullptr ? "" : value;
}

Result<> erase_everything(const Url& url) {
  const Database database = LEVEE_TRY(Database::connect(url.cluster_file));
  Metrics metrics;
  Transactor transactor(database, url.prefix, url, metrics);

  std::vector<kv::KeyValue> rows;
  const auto erase_some = [&](kv::Transaction& transaction) {
    rows = transaction.scan(kv::KeyRange::starting_with("/"), kRowsPerErasure,
                            kv::Isolation::kSnapshot);
    for (const kv::KeyValue& row : rows) {
      transaction.erase(row.key);
    }
  };

  do {
    LEVEE_TRY(transactor.run(erase_some, std::chrono::steady_clock::now()));
  } while (rows.size() == kRowsPerErasure);
  return {};
}

}  // namespace

bool has_test_cluster() {
  return !test_cluster_file().empty();
}

TestDatabase::TestDatabase()
    : url_{.cluster_file = test_cluster_file(),
           .prefix = fmt::format("levee_test_{:08x}", std::random_device()()),
           .timeout = std::chrono::minutes(1)} {}

TestDatabase::~TestDatabase() {
  const Result<> erased = erase_everything(url_);
  EXPECT_TRUE(erased) << erased.error().message;
}

std::unique_ptr<kv::Kv> TestDatabase::open(Clock& /*clock*/) {
  return must(open_kv(url_, metrics_));
}

int TestDatabase::count(const std::string& outcome) {
  const Metrics::Labels labels = {{"database", url_.name()}, {"outcome", outcome}};
  return metrics_.counter("levee_fdb_transactions_total", "", labels).Value();
}

std::vector<kv::MakeKvSite> test_sites() {
  if (!has_test_cluster()) {
    return {};
  }
  return {[] { return std::make_unique<TestDatabase>(); }};
}

}  // namespace levee::fdb
