#include "kv/testing/kv_site.h"
#include "kv/testing/memory_kv.h"

namespace levee::kv {
namespace {

using ::testing::ElementsAre;

Task<Result<>> increment(Kv& kv, std::string key) {
  return kv.transact([key = std::move(key)](Transaction& transaction) {
    transaction.put(key, std::to_string(std::stoi(transaction.get(key).value_or("0")) + 1));
  });
}

TEST_P(KvContract, ACommitSurvivesARestart) {
  must(run(increment(*kv_, "x")));
  reopen();
  EXPECT_EQ(stored_value("x"), "1");
  EXPECT_EQ(stored_value("y"), std::nullopt);
}

TEST_P(KvContract, ConcurrentTransactionsLoseNoUpdate) {
  std::vector<Task<Result<>>> increments;
  increments.reserve(20);
  for (int count = 0; count < 20; ++count) {
    increments.push_back(increment(*kv_, "x"));
  }
  for (const Result<>& result : run(run_all(std::move(increments)))) {
    must(result);
  }
  EXPECT_EQ(stored_value("x"), "20");
}

TEST_P(KvContract, AnAbortedBodyWritesNothing) {
  const auto attempt = [&](const Kv::Body& excess) {
    return run(kv_->transact([&](Transaction& transaction) {
      transaction.put("x", "1");
      excess(transaction);
    }));
  };

  EXPECT_THAT(attempt([](Transaction& each) { each.erase(std::string(kMaxKeyBytes + 1, 'x')); }),
              FailsWith(Code::kUnavailable, "a key holds at most"));
  EXPECT_THAT(attempt([](Transaction& each) { each.put("y", std::string(kMaxValueBytes + 1, 0)); }),
              FailsWith(Code::kUnavailable, "a value holds at most"));
  EXPECT_THAT(attempt([](Transaction& each) {
                for (std::size_t key = 0; key * kMaxValueBytes < kMaxTransactionBytes; ++key) {
                  each.put(fmt::format("y{}", key), std::string(kMaxValueBytes, 0));
                }
              }),
              FailsWith(Code::kUnavailable, "a transaction writes at most"));
  EXPECT_EQ(stored_value("x"), std::nullopt);
}

// One random read or write, checked against `model`.
void random_step(Transaction& transaction, std::map<std::string, std::string>& model,
                 std::mt19937& random) {
  const auto any_key = [&] { return "x" + std::string(1 + random() % 2, random() % 16 * 17); };
  const std::string key = any_key();
  const Value expected = model.contains(key) ? Value(model[key]) : std::nullopt;

  switch (random() % 4) {
    case 0:
      model[key] = std::string(random() % 3, 'v');
      transaction.put(key, model[key]);
      break;
    case 1:
      model.erase(key);
      transaction.erase(key);
      break;
    case 2:
      EXPECT_THAT(transaction.get_many(std::vector{key, key}), ElementsAre(expected, expected));
      EXPECT_EQ(transaction.get(key), expected);
      transaction.prefetch({any_key(), any_key()});
      break;
    default:
      const KeyRange range{key, any_key()};
      const std::size_t limit = 1 + random() % 5;

      std::vector<KeyValue> rows;
      for (auto row = model.lower_bound(key);
           row != model.end() && row->first < range.end && rows.size() < limit; ++row) {
        rows.push_back({row->first, row->second});
      }
      EXPECT_EQ(transaction.scan(range, limit, Isolation::kSerializable), rows);
  }
}

TEST_P(KvContract, ReadsAgreeWithAnOrderedMapThatHoldsTheirOwnWrites) {
  std::map<std::string, std::string> committed;

  for (unsigned seed = 0; seed < 100; ++seed) {
    std::map<std::string, std::string> model;
    must(run(kv_->transact([&](Transaction& transaction) {
      model = committed;
      std::mt19937 random(seed);
      for (int step = 0; step < 40; ++step) {
        random_step(transaction, model, random);
      }
    })));
    committed = model;
  }
}

TEST_P(KvContract, AWatchEndsOnAStop) {
  std::stop_source stop;
  bool has_ended = false;
  loop_.spawn(kv_->watch("x", std::nullopt, stop.get_token()), [&] { has_ended = true; });

  loop_.run_until_idle();
  EXPECT_FALSE(has_ended);

  stop.request_stop();
  loop_.run_until([&] { return has_ended; });
}

INSTANTIATE_TEST_SUITE_P(Memory, KvContract, ::testing::Values(make_memory_site));

class TwoProcesses : public ::testing::Test {
 protected:
  // Runs a transaction that scans while another one inserts into its range.
  int runs_of_a_scan(Isolation isolation) {
    int runs = 0;
    std::vector<Task<Result<>>> both;
    both.push_back(increment(first_, "x1"));
    both.push_back(second_.transact([&](Transaction& transaction) {
      ++runs;
      transaction.scan(KeyRange::starting_with("x"), 10, isolation);
      transaction.put("y", "");
    }));
    run_to_end(loop_, run_all(std::move(both)));
    return runs;
  }

  ManualClock clock_;
  Loop loop_;
  MemoryDatabase database_;
  MemoryKv first_{database_, clock_};
  MemoryKv second_{database_, clock_};
};

TEST_F(TwoProcesses, AnInsertIntoAScannedRangeConflictsUnlessTheScanWasAtSnapshot) {
  EXPECT_EQ(runs_of_a_scan(Isolation::kSerializable), 2);
  EXPECT_EQ(runs_of_a_scan(Isolation::kSnapshot), 1);
}

TEST_F(TwoProcesses, AWatchEndsWhenTheOtherChangesItsKey) {
  bool has_ended = false;
  loop_.spawn(first_.watch("x", std::nullopt, {}), [&] { has_ended = true; });

  must(run_to_end(loop_, increment(second_, "y")));
  loop_.run_until_idle();
  EXPECT_FALSE(has_ended);

  must(run_to_end(loop_, increment(second_, "x")));
  loop_.run_until_idle();
  EXPECT_TRUE(has_ended);
}

}  // namespace
}  // namespace levee::kv
