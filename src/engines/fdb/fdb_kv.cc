#include "engines/fdb/fdb_kv.h"

#include <cstring>

#include <spdlog/spdlog.h>
#include <unistd.h>

#include "base/blocking_pool.h"
#include "base/clock.h"
#include "base/text.h"
#include "engines/fdb/client.h"
#include "engines/fdb/cluster_file.h"
#include "engines/fdb/format.h"
#include "engines/fdb/transactor.h"

namespace levee::fdb {
namespace {

// A body spends its time waiting for the network, so there are more threads than cores.
constexpr std::size_t kThreadsPerPool = 8;

constexpr Duration kPauseAfterFailedWatch = std::chrono::seconds(1);

class FdbKv final : public kv::Kv {
 public:
  FdbKv(Database database, const Url& url, Metrics& metrics)
      : database_(std::move(database)),
        key_prefix_(url.prefix + std::string(kKvKeys)),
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

}  // namespace

Result<std::unique_ptr<kv::Kv>> open_kv(
    const Url& url, Metrics& metrics, const std::optional<std::filesystem::path>& fallback_folder) {
  // The library's own error for an unreadable file mentions a default location instead.
  if (access(url.cluster_file.c_str(), R_OK) != 0) {
    return fail(Code::kFailedPrecondition, "can't read the cluster file {}: {}",
                printable(url.cluster_file), std::strerror(errno));
  }

  std::filesystem::path file = url.cluster_file;
  if (fallback_folder) {
    file = LEVEE_TRY(rewritable_cluster_file(file, *fallback_folder));
  }

  Database database = LEVEE_TRY(Database::connect(file));
  LEVEE_TRY(upgrade_format(database, url, metrics));
  return std::make_unique<FdbKv>(std::move(database), url, metrics);
}

}  // namespace levee::fdb
