#include "engines/rocksdb/kv/range_cache.h"

#include <map>
#include <random>

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace levee::rocks {
namespace {

// A table with a cache, and a count of the scans that reach the table.
class RangeCacheTest : public ::testing::Test, public kv::Reader {
 protected:
  static std::string key_of(std::size_t number) { return fmt::format("{:04}", number); }

  kv::Value get(const std::string& /*key*/) override { throw kv::Abort("it only scans"); }
  std::vector<kv::Value> get_many(std::span<const std::string> /*keys*/) override {
    throw kv::Abort("it only scans");
  }

  std::vector<kv::KeyValue> scan(const kv::KeyRange& range, std::size_t limit,
                                 kv::Isolation /*isolation*/) override {
    ++scans_;
    std::vector<kv::KeyValue> found;
    for (auto row = rows_.lower_bound(range.begin);
         row != rows_.end() && row->first < range.end && found.size() < limit; ++row) {
      found.push_back({row->first, row->second});
    }
    return found;
  }

  void commit(const kv::Transaction::Writes& writes) {
    for (const auto& [key, value] : writes) {
      if (value) {
        rows_[key] = *value;
      } else {
        rows_.erase(key);
      }
    }
    cache_.apply(writes);
  }

  std::optional<kv::KeyValue> stored_first_row(const kv::KeyRange& range) {
    const std::vector<kv::KeyValue> found = scan(range, 1, kv::Isolation::kSerializable);
    return found.empty() ? std::nullopt : std::optional(found.front());
  }

  std::map<std::string, std::string> rows_;
  std::size_t scans_ = 0;
  RangeCache cache_{*this};
};

TEST_F(RangeCacheTest, ConsumingManyRangesInTurnReadsAheadInEach) {
  constexpr std::size_t kRanges = 10;
  constexpr std::size_t kRows = 10 * RangeCache::kReadAheadRows;
  for (std::size_t range = 0; range < kRanges; ++range) {
    for (std::size_t row = 0; row <= kRows; ++row) {
      commit({{key_of(range) + key_of(row), "value"}});
    }
  }

  for (std::size_t row = 0; row < kRows; ++row) {
    for (std::size_t range = 0; range < kRanges; ++range) {
      const std::string consumed = key_of(range) + key_of(row);
      EXPECT_EQ(cache_.first_row({kv::key_after(consumed), key_of(range + 1)}),
                (kv::KeyValue{key_of(range) + key_of(row + 1), "value"}));
      commit({{consumed, std::nullopt}});
    }
  }
  EXPECT_EQ(scans_, kRanges * (1 + kRows / RangeCache::kReadAheadRows));
}

TEST_F(RangeCacheTest, ARangeThatGrowsTakesNoMoreMemory) {
  ASSERT_EQ(cache_.first_row({"0", "1"}), std::nullopt);

  std::vector<std::size_t> bytes;
  for (std::size_t row = 0; row < 1000; ++row) {
    commit({{key_of(row), "value"}});
    bytes.push_back(cache_.bytes());
  }
  EXPECT_GT(bytes.back(), 0);
  EXPECT_EQ(bytes.back(), bytes[100]);
}

TEST_F(RangeCacheTest, AgreesWithTheTableWhateverIsScannedAndWritten) {
  constexpr std::size_t kKeys = 300;
  std::mt19937_64 random(1);
  const auto random_key = [&] { return key_of(random() % kKeys); };

  kv::KeyRange range;
  for (int step = 0; step < 50'000; ++step) {
    kv::Transaction::Writes writes;
    for (std::size_t left = random() % 4; left > 0; --left) {
      writes[random_key()] = random() % 2 == 0 ? kv::Value() : std::to_string(step);
    }
    commit(writes);

    const std::optional<kv::KeyValue> expected = stored_first_row(range);
    ASSERT_EQ(cache_.first_row(range), expected) << "at step " << step;

    if (expected && random() % 8 != 0) {
      range.begin = kv::key_after(expected->key);
    } else {
      range = {random_key(), random_key()};
    }
  }
}

}  // namespace
}  // namespace levee::rocks
