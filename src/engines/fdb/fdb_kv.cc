#include "engines/fdb/fdb_kv.h"

#include <cstring>

#include <spdlog/spdlog.h>
#include <unistd.h>

#include "base/blocking_pool.h"
#include "base/clock.h"
#include "base/text.h"
#include "engines/fdb/client.h"
#include "engines/fdb/cluster_file.h"
#include "engines/fdb/transactor.h"

namespace levee::fdb {
namespace {

// A body spends its time waiting for the network, so there are more threads than cores.
constexpr std::size_t kThreadsPerPool = 8;

constexpr Duration kPauseAfterFailedWatch = std::chrono::seconds(1);

// These follow the URL's prefix, which holds no slash.
constexpr const char* kQueueKeys = "/q/";
constexpr const char* kFormatKey = "/format";

constexpr std::string_view kFormat = "levee 2";

// Format 2 only adds kinds of records, so an upgrade only has to write the new version.
constexpr std::string_view kPreviousFormat = "levee 1";

class FdbKv final : public kv::Kv {
 public:
  FdbKv(Database database, const Url& url, Metrics& metrics)
      : database_(std::move(database)),
        key_prefix_(url.prefix + kQueueKeys),
        transactor_(database_, key_prefix_, url, metrics) {}

  Task<Result<>> transact(Body body) override {
    return run_in(writers_, std::move(body), Transactor::Purpose::kWriting);
  }
  Task<Result<>> read(Query query) override {
    return run_in(readers_, std::move(query), Transactor::Purpose::kQuery);
  }

  bool is_shared() const override { return true; }
  Task<> watch(std::string key, kv::Value seen, std::stop_token stop) override;

 private:
  Task<Result<>> run_in(BlockingPool& pool, Body body, Transactor::Purpose purpose);
  Task<> wait_for_change(const std::string& key, const kv::Value& seen, std::stop_token stop);

  Database database_;
  const std::string key_prefix_;
  Transactor transactor_;
  SystemClock clock_;

  // The pools are separate, so that a flood of listings can't delay leases.
  BlockingPool writers_{kThreadsPerPool};
  BlockingPool readers_{kThreadsPerPool};
};

Task<Result<>> FdbKv::run_in(BlockingPool& pool, Body body, Transactor::Purpose purpose) {
  // The wait for a thread counts towards the timeout. Otherwise, in an outage, the queued calls
  // would time out one after another.
  const Transactor::Instant called_at = std::chrono::steady_clock::now();

  Result<> result;
  co_await pool.run([&] { result = transactor_.run(body, called_at, purpose); });
  co_return result;
}

Task<> FdbKv::watch(std::string key, kv::Value seen, std::stop_token stop) {
  try {
    co_await wait_for_change(key, seen, stop);
    co_return;
  } catch (const ClientError& error) {
    if (!stop.stop_requested()) {
      spdlog::warn("a watch on FoundationDB failed: {}", error.what());
    }
  }

  // The caller will read and watch again, so a persistent error turns watching into polling.
  co_await clock_.sleep(kPauseAfterFailedWatch, stop);
}

// This holds no thread, and has no timeout.
Task<> FdbKv::wait_for_change(const std::string& key, const kv::Value& seen, std::stop_token stop) {
  ClientTransaction client(database_, key_prefix_);

  Future current = client.request(key);
  co_await current.ready(stop);
  if (current.value() != seen) {
    co_return;
  }

  Future change = client.watch(key);
  Future commit = client.commit();
  co_await commit.ready(stop);
  commit.wait();

  co_await change.ready(stop);
  change.wait();
}

// Marks an empty or older database with our format, and refuses one that has another.
Result<> check_format(const Database& database, const Url& url, Metrics& metrics) {
  kv::Value format;
  const auto read_or_set_format = [&](kv::Transaction& transaction) {
    format = transaction.get(kFormatKey);
    if (!format || format == kPreviousFormat) {
      format = kFormat;
      transaction.put(kFormatKey, *format);
    }
  };

  Transactor transactor(database, url.prefix, url, metrics);
  if (const Result<> checked = transactor.run(read_or_set_format, std::chrono::steady_clock::now());
      !checked) {
    return fail(Code::kUnavailable,
                "can't open {} ({}): check with fdbcli that the database is available, and that "
                "libfdb_c.so is of the cluster's version",
                url.name(), checked.error().message);
  }
  if (format != kFormat) {
    return fail(Code::kFailedPrecondition,
                "{} has the storage format {}, and this Levee reads up to {}", url.name(),
                quote(*format), quote(kFormat));
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<kv::Kv>> open_kv(
    const Url& url, Metrics& metrics, const std::optional<std::filesystem::path>& fallback_folder) {
  // The library's own error for an unreadable file mentions a default location instead.
  if (access(url.cluster_file.c_str(), R_OK) != 0) {
    return invalid("can't read the cluster file {}: {}", printable(url.cluster_file),
                   std::strerror(errno));
  }

  std::filesystem::path file = url.cluster_file;
  if (fallback_folder) {
    file = LEVEE_TRY(rewritable_cluster_file(file, *fallback_folder));
  }

  Database database = LEVEE_TRY(Database::connect(file));
  LEVEE_TRY(check_format(database, url, metrics));
  return std::make_unique<FdbKv>(std::move(database), url, metrics);
}

}  // namespace levee::fdb
