#include "engines/rocksdb/remembering_reader.h"

#include <map>

#include <gmock/gmock.h>

namespace levee::rocks {
namespace {

using ::testing::ElementsAre;
using ::testing::Optional;

struct CountingTable final : queue::Reader {
  queue::Value get(const std::string& key) override {
    ++reads;
    return values[key];
  }
  std::vector<queue::Value> get_many(std::span<const std::string> keys) override {
    std::vector<queue::Value> found;
    for (const std::string& key : keys) {
      found.push_back(get(key));
    }
    return found;
  }
  std::vector<queue::Row> scan(const queue::KeyRange& range, std::size_t /*limit*/,
                               queue::Isolation /*isolation*/) override {
    return {{range.begin, values.at(range.begin).value()}};
  }

  std::map<std::string, queue::Value> values;
  int reads = 0;
};

TEST(RememberingReader, ReadsAKeyOnceAndThenFollowsItsWrites) {
  CountingTable table;
  table.values["present"] = "old";
  RememberingReader reader(table);

  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(reader.get("present"), Optional(std::string("old")));
    EXPECT_EQ(reader.get("absent"), std::nullopt);
  }

  reader.note({{"present", "changed"}, {"absent", "new"}});
  EXPECT_THAT(reader.get("present"), Optional(std::string("changed")));
  EXPECT_THAT(reader.get("absent"), Optional(std::string("new")));

  reader.note({{"absent", std::nullopt}});
  EXPECT_EQ(reader.get("absent"), std::nullopt);
  EXPECT_EQ(table.reads, 2);
}

TEST(RememberingReader, FetchesOnlyTheKeysOfABatchThatItLacks) {
  CountingTable table;
  table.values = {{"a", "1"}, {"b", "2"}, {"d", "4"}};
  RememberingReader reader(table);
  reader.get("b");
  reader.scan({"d", "e"}, 1, queue::Isolation::kSerializable);

  const std::vector<std::string> keys = {"a", "b", "c", "d"};
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(reader.get_many(keys), ElementsAre("1", "2", std::nullopt, "4"));
  }
  EXPECT_EQ(table.reads, 3);
}

TEST(RememberingReader, GivesBackTheRoomOfWhatIsErased) {
  CountingTable table;
  RememberingReader reader(table, 1000);
  reader.get("account");

  constexpr int kJobs = 100;
  for (int job = 0; job < kJobs; ++job) {
    const std::string key = std::to_string(job);
    table.values[key] = "waiting";
    reader.get(key);
    reader.note({{key, "leased"}});
    table.values.erase(key);
    reader.note({{key, std::nullopt}});
  }

  reader.get("account");
  EXPECT_EQ(table.reads, 1 + kJobs);
  EXPECT_EQ(reader.get("0"), std::nullopt);
}

TEST(RememberingReader, StartsOverWhenReadsOrWritesPassItsBound) {
  constexpr std::size_t kBound = 1000;
  CountingTable table;
  table.values["large"] = std::string(kBound, 'x');
  RememberingReader reader(table, kBound);

  reader.get("key");
  reader.get("large");
  reader.get("key");
  EXPECT_EQ(table.reads, 3);

  reader.note({{"key", std::string(kBound, 'x')}});
  reader.get("key");
  EXPECT_EQ(table.reads, 4);
}

}  // namespace
}  // namespace levee::rocks
