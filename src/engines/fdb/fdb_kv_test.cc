#include "engines/fdb/fdb_kv.h"

#include <atomic>
#include <fstream>
#include <thread>

#include "engines/fdb/testing/test_database.h"
#include "engines/fdb/transactor.h"
#include "queue/testing/harness.h"
#include "queue/testing/simulation/simulation.h"

namespace levee::queue {
namespace {

using kv::KvContract;

INSTANTIATE_TEST_SUITE_P(FoundationDb, KvContract, ::testing::ValuesIn(fdb::test_sites()));
INSTANTIATE_TEST_SUITE_P(FoundationDb, QueueConformance, ::testing::ValuesIn(fdb::test_sites()));
INSTANTIATE_TEST_SUITE_P(FoundationDb, QueueMoves, ::testing::ValuesIn(fdb::test_sites()));
INSTANTIATE_TEST_SUITE_P(FoundationDb, QueueSimulationOnEngine,
                         ::testing::ValuesIn(fdb::test_sites()));
INSTANTIATE_TEST_SUITE_P(FoundationDb, ReleasedQueue, ::testing::ValuesIn(fdb::test_sites()));

TEST(FdbOpening, AMissingClusterFileIsNamed) {
  Metrics metrics;
  EXPECT_THAT(fdb::open_kv({.cluster_file = "/absent/fdb.cluster"}, metrics),
              FailsWith(Code::kFailedPrecondition, "/absent/fdb.cluster: No such file"));
}

// Two connections to one database, as two servers have.
class FdbTwoClients : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!fdb::has_test_cluster()) {
      GTEST_SKIP() << fdb::kNoTestCluster;
    }
    database_.emplace();
    first_ = database_->open(clock_);
    second_ = database_->open(clock_);
  }

  Result<> transact(kv::Kv::Body body) {
    return run_to_end(loop_, first_->transact(std::move(body)));
  }

  kv::Value value_of(const std::string& key) {
    kv::Value value;
    must(run_to_end(loop_, first_->read([&](kv::Reader& reader) { value = reader.get(key); })));
    return value;
  }

  // Writes through the second connection. This may be called from a body of the first.
  void put_from_second(const std::string& key, const std::string& value = "") {
    const auto put = [&](kv::Transaction& transaction) { transaction.put(key, value); };
    must(block_on(second_loop_.at(0), second_->transact(put)));
  }

  // How often a body runs if `key` is written elsewhere between its first reads and its commit.
  int runs_with_concurrent_write(const std::string& key, const kv::Kv::Query& read) {
    int runs = 0;
    must(transact([&](kv::Transaction& transaction) {
      read(transaction);
      if (++runs == 1) {
        put_from_second(key);
      }
      transaction.put("result", "");
    }));
    return runs;
  }

  SystemClock clock_;
  Loop loop_;
  Loops second_loop_{1};
  Metrics metrics_;
  std::optional<fdb::TestDatabase> database_;
  std::unique_ptr<kv::Kv> first_;
  std::unique_ptr<kv::Kv> second_;
};

TEST_F(FdbTwoClients, OnlyWhatWasReadConflicts) {
  const auto scan = [](std::size_t limit, kv::Isolation isolation) {
    return [=](kv::Reader& reader) {
      reader.scan(kv::KeyRange::starting_with("x"), limit, isolation);
    };
  };
  const auto get_many = [](kv::Reader& reader) {
    reader.get_many(std::vector<std::string>{"a", "b"});
  };

  EXPECT_EQ(runs_with_concurrent_write("a", [](kv::Reader& reader) { reader.get("a"); }), 2);
  EXPECT_EQ(runs_with_concurrent_write("b", get_many), 2);
  EXPECT_EQ(runs_with_concurrent_write("c", get_many), 1);
  EXPECT_EQ(runs_with_concurrent_write("x1", scan(10, kv::Isolation::kSerializable)), 2);
  EXPECT_EQ(runs_with_concurrent_write("x2", scan(10, kv::Isolation::kSnapshot)), 1);
  EXPECT_EQ(runs_with_concurrent_write("x3", scan(1, kv::Isolation::kSerializable)), 1);
  EXPECT_EQ(database_->count("conflict"), 3);
}

TEST_F(FdbTwoClients, QuickTransactionsDoNotStarveASlowOne) {
  std::atomic<int> quick_commits = 0;
  std::jthread other_writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      put_from_second("x");
      ++quick_commits;
    }
  });

  // This transaction can commit only while the other writer waits for its claim.
  int runs = 0;
  must(transact([&](kv::Transaction& transaction) {
    ++runs;
    transaction.get("x");
    const int enough_commits = quick_commits + 2;
    const int waits = database_->count("waited");
    while (quick_commits < enough_commits && database_->count("waited") == waits) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    transaction.put("result", "");
  }));

  EXPECT_GE(runs, 3);
  EXPECT_GE(database_->count("claimed"), 1);
  EXPECT_EQ(value_of("result"), "");
}

TEST_F(FdbTwoClients, AnAbandonedClaimDelaysOnlyTheNextWriter) {
  EXPECT_FALSE(transact([&](kv::Transaction& transaction) {
    if (database_->count("claimed") > 0) {
      throw kv::Abort("as if the server had crashed");
    }
    transaction.get("x");
    put_from_second("x");
    transaction.put("result", "");
  }));

  put_from_second("y");
  const int waits = database_->count("waited");
  EXPECT_GT(waits, 0);

  put_from_second("z");
  EXPECT_EQ(database_->count("waited"), waits);
}

TEST_F(FdbTwoClients, EachAttemptIsCountedOnce) {
  const int committed = database_->count("committed");
  const int read = database_->count("read");

  put_from_second("x");
  EXPECT_EQ(value_of("x"), "");
  EXPECT_FALSE(transact([](kv::Transaction& /*transaction*/) { throw kv::Abort("no"); }));

  EXPECT_EQ(database_->count("committed"), committed + 1);
  EXPECT_EQ(database_->count("read"), read + 1);
  EXPECT_EQ(database_->count("unavailable"), 1);
}

TEST_F(FdbTwoClients, AQuerySeesOneSnapshot) {
  put_from_second("y", "before");

  kv::Value seen;
  must(run_to_end(loop_, first_->read([&](kv::Reader& reader) {
    put_from_second("y", "after");
    seen = reader.get("y");
  })));
  EXPECT_EQ(seen, "before");
}

TEST_F(FdbTwoClients, PrefixesKeepDatabasesApart) {
  put_from_second("x");

  fdb::TestDatabase other;
  std::vector<kv::KeyValue> rows;
  const auto scan = [&](kv::Reader& reader) {
    rows = reader.scan({"", "\xff"}, 10, kv::Isolation::kSerializable);
  };
  must(run_to_end(loop_, other.open(clock_)->read(scan)));
  EXPECT_THAT(rows, ::testing::IsEmpty());

  must(run_to_end(loop_, first_->read(scan)));
  EXPECT_THAT(rows, ::testing::ElementsAre(kv::KeyValue{"x", ""}));
}

TEST_F(FdbTwoClients, AScanContinuesPastOneReply) {
  std::vector<kv::KeyValue> written;
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    written.push_back({std::string(1, letter), std::string(kv::kMaxValueBytes, letter)});
  }
  must(transact([&](kv::Transaction& transaction) {
    for (const kv::KeyValue& row : written) {
      transaction.put(row.key, row.value);
    }
  }));

  std::vector<kv::KeyValue> rows;
  must(transact([&](kv::Transaction& transaction) {
    rows = transaction.scan({"", "\xff"}, SIZE_MAX, kv::Isolation::kSerializable);
  }));
  EXPECT_TRUE(rows == written) << rows.size() << " of " << written.size() << " rows";
}

TEST_F(FdbTwoClients, WhatOnlyFoundationDbFindsTooLargeIsRefusedNotUnknown) {
  EXPECT_THAT(
      transact([](kv::Transaction& each) { each.put(std::string(kv::kMaxKeyBytes, 'x'), ""); }),
      FailsWith(Code::kUnavailable, "Key length exceeds limit"));

  // A key counts three times: in the write, and as both ends of its conflict range.
  const auto write_long_keys = [](kv::Transaction& transaction) {
    for (int index = 0; index < 500; ++index) {
      transaction.put(fmt::format("{:09000}", index), "");
    }
    transaction.put("x", "");
  };
  EXPECT_THAT(transact(write_long_keys),
              FailsWith(Code::kUnavailable, "Transaction exceeds byte limit"));
  EXPECT_EQ(value_of("x"), std::nullopt);
}

TEST_F(FdbTwoClients, ABodyThatOutlastsFiveSecondsRunsAgain) {
  int runs = 0;
  must(transact([&](kv::Transaction& transaction) {
    if (++runs > 1) {
      transaction.put("done", "");
      return;
    }

    // This ends when a read throws. The commits keep the cluster's versions moving.
    for (int round = 0; round < 600; ++round) {
      put_from_second("x");
      transaction.get("y");
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }));

  EXPECT_EQ(value_of("done"), "");
  EXPECT_EQ(database_->count("retried"), 1);
}

TEST_F(FdbTwoClients, AWatchEndsWhenTheOtherChangesItsKey) {
  bool has_ended = false;
  loop_.spawn(first_->watch("x", std::nullopt, {}), [&] { has_ended = true; });

  // Each of these is a round trip, and so lets the watch take a step.
  for (int round = 0; round < 10; ++round) {
    put_from_second("y");
    value_of("y");
  }
  EXPECT_FALSE(has_ended);

  put_from_second("x");
  loop_.run_until([&] { return has_ended; });
}

TEST_F(FdbTwoClients, AWatchMissesNoChangeWhileItIsBeingSet) {
  kv::Value seen;
  for (int steps_ahead = 0; steps_ahead < 20; ++steps_ahead) {
    bool has_ended = false;
    loop_.spawn(first_->watch("x", seen, {}), [&] { has_ended = true; });
    for (int step = 0; step < steps_ahead % 4; ++step) {
      EXPECT_EQ(value_of("x"), seen);
    }
    EXPECT_FALSE(has_ended);

    seen = std::to_string(steps_ahead);
    put_from_second("x", *seen);
    loop_.run_until([&] { return has_ended; });
  }
}

TEST_F(FdbTwoClients, WatchesHoldNoThreadAndAllEndOnAStop) {
  constexpr int kWatches = 100;
  std::stop_source stop;
  int ended = 0;
  for (int index = 0; index < kWatches; ++index) {
    loop_.spawn(first_->watch(std::to_string(index), std::nullopt, stop.get_token()),
                [&] { ++ended; });
    if (index % 20 == 0) {
      EXPECT_EQ(value_of("x"), std::nullopt);
    }
  }
  EXPECT_EQ(ended, 0);

  stop.request_stop();
  loop_.spawn(first_->watch("late", std::nullopt, stop.get_token()), [&] { ++ended; });
  loop_.run_until([&] { return ended == kWatches + 1; });
}

TEST_F(FdbTwoClients, FormatOneIsUpgradedAndANewerOneIsRefused) {
  const fdb::Url& url = database_->url();
  const fdb::Database connection = must(fdb::Database::connect(url.cluster_file));
  const auto replace_format = [&](const std::string& format) {
    kv::Value previous;
    const auto body = [&](kv::Transaction& transaction) {
      previous = transaction.get("/format");
      transaction.put("/format", format);
    };
    must(fdb::Transactor(connection, url.prefix, url, metrics_)
             .run(body, std::chrono::steady_clock::now()));
    return previous;
  };

  replace_format("levee 1");
  must(fdb::open_kv(url, metrics_));

  EXPECT_EQ(value_of("\xffway"), "upgraded") << "which stops a running server of format 1";
  EXPECT_EQ(replace_format("levee 99"), "levee 2");
  EXPECT_THAT(fdb::open_kv(url, metrics_), FailsWith(Code::kFailedPrecondition, "levee 99"));
}

TEST_F(FdbTwoClients, AFileOfAnotherKindIsNamed) {
  const TemporaryFolder folder;
  const std::string file = folder.path() / "foundationdb.conf";
  std::ofstream(file) << "[fdbmonitor]\n";

  EXPECT_THAT(fdb::open_kv({.cluster_file = file}, metrics_),
              FailsWith(Code::kInvalidArgument, "conf is not a FoundationDB cluster file"));
}

}  // namespace
}  // namespace levee::queue
