#include "engines/rocksdb/kv/caching_reader.h"

#include <map>

#include <gmock/gmock.h>

namespace levee::rocks {
namespace {

using ::testing::ElementsAre;
using ::testing::Optional;

struct CountingTable final : kv::Reader {
  kv::Value get(const std::string& key) override {
    ++reads;
    return values[key];
  }
  std::vector<kv::Value> get_many(std::span<const std::string> keys) override {
    std::vector<kv::Value> found;
    for (const std::string& key : keys) {
      found.push_back(get(key));
    }
    return found;
  }
  std::vector<kv::KeyValue> scan(const kv::KeyRange& range, std::size_t /*limit*/,
                                 kv::Isolation /*isolation*/) override {
    return {{range.begin, values.at(range.begin).value()}};
  }

  std::map<std::string, kv::Value> values;
  int reads = 0;
};

TEST(CachingReader, ReadsAKeyOnceAndThenFollowsItsWrites) {
  CountingTable table;
  table.values["present"] = "old";
  CachingReader reader(table);

  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(reader.get("present"), Optional(std::string("old")));
    EXPECT_EQ(reader.get("absent"), std::nullopt);
  }

  reader.apply({{"present", "changed"}, {"absent", "new"}});
  EXPECT_THAT(reader.get("present"), Optional(std::string("changed")));
  EXPECT_THAT(reader.get("absent"), Optional(std::string("new")));

  reader.apply({{"absent", std::nullopt}});
  EXPECT_EQ(reader.get("absent"), std::nullopt);
  EXPECT_EQ(table.reads, 2);
}

TEST(CachingReader, FetchesOnlyTheKeysOfABatchThatItLacks) {
  CountingTable table;
  table.values = {{"a", "1"}, {"b", "2"}, {"d", "4"}};
  CachingReader reader(table);
  reader.get("b");
  reader.scan({"d", "e"}, 1, kv::Isolation::kSerializable);

  const std::vector<std::string> keys = {"a", "b", "c", "d"};
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(reader.get_many(keys), ElementsAre("1", "2", std::nullopt, "4"));
  }
  EXPECT_EQ(table.reads, 3);
}

TEST(CachingReader, FreesTheSpaceOfErasedKeys) {
  CountingTable table;
  CachingReader reader(table, 1000);
  reader.get("account");

  constexpr int kJobs = 100;
  for (int job = 0; job < kJobs; ++job) {
    const std::string key = std::to_string(job);
    table.values[key] = "waiting";
    reader.get(key);
    reader.apply({{key, "leased"}});
    table.values.erase(key);
    reader.apply({{key, std::nullopt}});
  }

  reader.get("account");
  EXPECT_EQ(table.reads, 1 + kJobs);
  EXPECT_EQ(reader.get("0"), std::nullopt);
}

TEST(CachingReader, IsClearedWhenReadsOrWritesExceedItsLimit) {
  constexpr std::size_t kBound = 1000;
  CountingTable table;
  table.values["large"] = std::string(kBound, 'x');
  CachingReader reader(table, kBound);

  reader.get("key");
  reader.get("large");
  reader.get("key");
  EXPECT_EQ(table.reads, 3);

  reader.apply({{"key", std::string(kBound, 'x')}});
  reader.get("key");
  EXPECT_EQ(table.reads, 4);
}

}  // namespace
}  // namespace levee::rocks
