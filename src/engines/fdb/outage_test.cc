#include <atomic>

#include "engines/fdb/fdb_kv.h"
#include "engines/fdb/testing/test_server.h"

namespace levee::fdb {
namespace {

using kv::Kv;
using kv::Transaction;

void count_up(Transaction& transaction) {
  transaction.put("count", std::to_string(std::stoi(transaction.get("count").value_or("0")) + 1));
}

class FdbOutage : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!TestServer::is_installed()) {
      GTEST_SKIP() << "fdbserver and fdbcli are not on PATH";
    }
    server_.emplace();
    long_timeout_kv_ = must(open(std::chrono::minutes(1)));
    short_timeout_kv_ = must(open(std::chrono::seconds(2)));
  }

  Result<std::unique_ptr<Kv>> open(std::chrono::milliseconds timeout) {
    return open_kv({.cluster_file = server_->cluster_file(), .timeout = timeout}, metrics_);
  }

  int stored_count() {
    kv::Value count;
    must(run_to_end(
        loop_, long_timeout_kv_->read([&](kv::Reader& reader) { count = reader.get("count"); })));
    return std::stoi(count.value_or("0"));
  }

  Loop loop_;
  Metrics metrics_;
  std::optional<TestServer> server_;
  std::unique_ptr<Kv> long_timeout_kv_;
  std::unique_ptr<Kv> short_timeout_kv_;
};

TEST_F(FdbOutage, CallsAreUnavailableUntilTheServerIsBack) {
  must(run_to_end(loop_, long_timeout_kv_->transact(count_up)));
  server_->kill();

  // There are more calls than threads. Even a body that reads nothing must get kUnavailable, and
  // not kUnknown.
  std::vector<Task<Result<>>> calls;
  for (int index = 0; index < 30; ++index) {
    calls.push_back(
        short_timeout_kv_->transact([](Transaction& each) { each.put("count", "100"); }));
    calls.push_back(short_timeout_kv_->read([](kv::Reader& reader) { reader.get("count"); }));
  }
  EXPECT_THAT(run_to_end(loop_, run_all(std::move(calls))),
              ::testing::Each(FailsWith(Code::kUnavailable, "timed out after 2000 ms")));
  EXPECT_THAT(open(std::chrono::milliseconds(100)), FailsWith(Code::kUnavailable, "fdbcli"));

  server_->start();
  must(run_to_end(loop_, long_timeout_kv_->transact(count_up)));
  EXPECT_EQ(stored_count(), 2);
}

TEST_F(FdbOutage, ACommitThatTimesOutIsUnknown) {
  const auto count_then_freeze = [&](Transaction& transaction) {
    count_up(transaction);
    server_->freeze();
  };
  EXPECT_THAT(run_to_end(loop_, short_timeout_kv_->transact(count_then_freeze)),
              FailsWith(Code::kUnknown, "did not confirm a commit: timed out"));

  server_->thaw();
  EXPECT_LE(stored_count(), 1);
}

TEST_F(FdbOutage, ACommitThatACrashCutsOffIsUnknownAndIsNotRepeated) {
  std::atomic<int> runs = 0;
  const auto count_then_freeze = [&](Transaction& transaction) {
    count_up(transaction);
    if (runs == 0) {
      server_->freeze();
    }
    ++runs;
    runs.notify_one();
  };

  std::optional<Result<>> result;
  loop_.spawn(keep_result(long_timeout_kv_->transact(count_then_freeze), result));
  loop_.run_until_idle();
  runs.wait(0);

  // Nothing signals that the commit has been sent, so this waits for another call to time out,
  // which takes far longer.
  EXPECT_FALSE(run_to_end(loop_, short_timeout_kv_->transact(count_up)));
  server_->kill();
  server_->start();

  loop_.run_until([&] { return result.has_value(); });
  EXPECT_THAT(*result, FailsWith(Code::kUnknown, "error 1021"));
  EXPECT_EQ(runs, 1);
}

TEST_F(FdbOutage, AWatchSurvivesARestartAndTheTimeout) {
  bool has_ended = false;
  loop_.spawn(short_timeout_kv_->watch("count", std::nullopt, {}), [&] { has_ended = true; });
  for (int round_trip = 0; round_trip < 10; ++round_trip) {
    EXPECT_EQ(stored_count(), 0);
  }

  server_->kill();
  EXPECT_FALSE(run_to_end(loop_, short_timeout_kv_->transact(count_up)));
  server_->start();
  EXPECT_EQ(stored_count(), 0);
  EXPECT_FALSE(has_ended);

  must(run_to_end(loop_, long_timeout_kv_->transact(count_up)));
  loop_.run_until([&] { return has_ended; });
}

TEST_F(FdbOutage, AWatchEndsOnAStopWhileTheServerIsDown) {
  server_->kill();

  std::stop_source stop;
  bool has_ended = false;
  loop_.spawn(short_timeout_kv_->watch("count", std::nullopt, stop.get_token()),
              [&] { has_ended = true; });
  loop_.run_until_idle();
  EXPECT_FALSE(has_ended);

  stop.request_stop();
  loop_.run_until([&] { return has_ended; });
}

struct CommitCounts {
  int acknowledged = 0;
  int unknown = 0;
};

Task<> keep_counting(Kv& kv, CommitCounts& counts, std::stop_token stop) {
  while (!stop.stop_requested()) {
    const Result<> result = co_await kv.transact(count_up);
    if (result) {
      ++counts.acknowledged;
    } else if (result.error().code == Code::kUnknown) {
      ++counts.unknown;
    }
  }
}

TEST_F(FdbOutage, CrashesUnderLoadLoseNoCommitAndRepeatNone) {
  CommitCounts counts;
  std::stop_source stop;
  std::vector<Task<>> counters;
  for (Kv* const kv : {long_timeout_kv_.get(), long_timeout_kv_.get(), short_timeout_kv_.get(),
                       short_timeout_kv_.get()}) {
    counters.push_back(keep_counting(*kv, counts, stop.get_token()));
  }
  bool have_ended = false;
  loop_.spawn(run_all(std::move(counters)), [&] { have_ended = true; });

  for (int crash = 1; crash <= 3; ++crash) {
    loop_.run_until([&] { return counts.acknowledged >= crash * 50; });
    server_->kill();
    server_->start();
  }
  stop.request_stop();
  loop_.run_until([&] { return have_ended; });

  const int count = stored_count();
  EXPECT_GE(count, counts.acknowledged);
  EXPECT_LE(count, counts.acknowledged + counts.unknown);
}

}  // namespace
}  // namespace levee::fdb
