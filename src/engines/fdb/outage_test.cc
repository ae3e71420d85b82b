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
    patient_ = must(open(std::chrono::minutes(1)));
    hasty_ = must(open(std::chrono::seconds(2)));
  }

  Result<std::unique_ptr<Kv>> open(std::chrono::milliseconds timeout) {
    return open_kv({.cluster_file = server_->cluster_file(), .timeout = timeout}, metrics_);
  }

  int stored_count() {
    kv::Value count;
    must(run_to_end(loop_,
                    patient_->read([&](kv::Reader& reader) { count = reader.get("count"); })));
    return std::stoi(count.value_or("0"));
  }

  Loop loop_;
  Metrics metrics_;
  std::optional<TestServer> server_;
  std::unique_ptr<Kv> patient_;
  std::unique_ptr<Kv> hasty_;
};

TEST_F(FdbOutage, CallsAreUnavailableUntilTheServerIsBack) {
  must(run_to_end(loop_, patient_->transact(count_up)));
  server_->kill();

  // More than there are threads. A body that reads nothing must not be left in doubt either.
  std::vector<Task<Result<>>> calls;
  for (int index = 0; index < 30; ++index) {
    calls.push_back(hasty_->transact([](Transaction& each) { each.put("count", "100"); }));
    calls.push_back(hasty_->read([](kv::Reader& reader) { reader.get("count"); }));
  }
  EXPECT_THAT(run_to_end(loop_, run_all(std::move(calls))),
              ::testing::Each(FailsWith(Code::kUnavailable, "timed out after 2000 ms")));
  EXPECT_THAT(open(std::chrono::milliseconds(100)), FailsWith(Code::kUnavailable, "fdbcli"));

  server_->start();
  must(run_to_end(loop_, patient_->transact(count_up)));
  EXPECT_EQ(stored_count(), 2);
}

TEST_F(FdbOutage, ACommitThatTimesOutIsUnknown) {
  const auto count_then_freeze = [&](Transaction& transaction) {
    count_up(transaction);
    server_->freeze();
  };
  EXPECT_THAT(run_to_end(loop_, hasty_->transact(count_then_freeze)),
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
  loop_.spawn(keep_result(patient_->transact(count_then_freeze), result));
  loop_.run_until_idle();
  runs.wait(0);

  // Nothing shows when the commit has been sent, but the time that a call takes to fail is ample.
  EXPECT_FALSE(run_to_end(loop_, hasty_->transact(count_up)));
  server_->kill();
  server_->start();

  loop_.run_until([&] { return result.has_value(); });
  EXPECT_THAT(*result, FailsWith(Code::kUnknown, "error 1021"));
  EXPECT_EQ(runs, 1);
}

TEST_F(FdbOutage, AWatchOutlastsARestartAndTheTimeout) {
  bool has_ended = false;
  loop_.spawn(hasty_->watch("count", std::nullopt, {}), [&] { has_ended = true; });
  for (int round_trip = 0; round_trip < 10; ++round_trip) {
    EXPECT_EQ(stored_count(), 0);
  }

  server_->kill();
  EXPECT_FALSE(run_to_end(loop_, hasty_->transact(count_up)));
  server_->start();
  EXPECT_EQ(stored_count(), 0);
  EXPECT_FALSE(has_ended);

  must(run_to_end(loop_, patient_->transact(count_up)));
  loop_.run_until([&] { return has_ended; });
}

TEST_F(FdbOutage, AWatchEndsOnAStopWhileTheServerIsAway) {
  server_->kill();

  std::stop_source stop;
  bool has_ended = false;
  loop_.spawn(hasty_->watch("count", std::nullopt, stop.get_token()), [&] { has_ended = true; });
  loop_.run_until_idle();
  EXPECT_FALSE(has_ended);

  stop.request_stop();
  loop_.run_until([&] { return has_ended; });
}

struct Tally {
  int acknowledged = 0;
  int unknown = 0;
};

Task<> keep_counting(Kv& kv, Tally& tally, std::stop_token stop) {
  while (!stop.stop_requested()) {
    const Result<> result = co_await kv.transact(count_up);
    if (result) {
      ++tally.acknowledged;
    } else if (result.error().code == Code::kUnknown) {
      ++tally.unknown;
    }
  }
}

TEST_F(FdbOutage, CrashesUnderLoadLoseNoCommitAndRepeatNone) {
  Tally tally;
  std::stop_source stop;
  std::vector<Task<>> counters;
  for (Kv* const kv : {patient_.get(), patient_.get(), hasty_.get(), hasty_.get()}) {
    counters.push_back(keep_counting(*kv, tally, stop.get_token()));
  }
  bool have_ended = false;
  loop_.spawn(run_all(std::move(counters)), [&] { have_ended = true; });

  for (int crash = 1; crash <= 3; ++crash) {
    loop_.run_until([&] { return tally.acknowledged >= crash * 50; });
    server_->kill();
    server_->start();
  }
  stop.request_stop();
  loop_.run_until([&] { return have_ended; });

  const int count = stored_count();
  EXPECT_GE(count, tally.acknowledged);
  EXPECT_LE(count, tally.acknowledged + tally.unknown);
}

}  // namespace
}  // namespace levee::fdb
