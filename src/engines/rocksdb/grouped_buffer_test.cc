#include "engines/rocksdb/write_buffer/grouped_buffer.h"

#include <atomic>
#include <map>
#include <random>
#include <thread>

#include "base/bytes.h"
#include "base/testing/support.h"
#include "engines/rocksdb/database.h"

namespace levee::rocks {
namespace {

class GroupedBufferTest : public ::testing::TestWithParam<Table> {
 protected:
  // Mostly the keys of rows, in channels whose names begin with one another.
  std::string random_key() {
    std::string key;
    for (int length = random_() % 4; length > 0; --length) {
      key += std::string_view("ab\xff")[random_() % 3];
    }
    if (random_() % 10 > 0) {
      return ByteWriter().name(key).descending(static_cast<int>(random_() % 300) - 150).take();
    }
    return key + std::string(random_() % 3, '\0');
  }

  void put(const std::string& key, const std::string& value) {
    ASSERT_TRUE(database_->raw().Put({}, table_, key, value).ok());
  }

  std::unique_ptr<rocksdb::Iterator> iterator() {
    return std::unique_ptr<rocksdb::Iterator>(database_->raw().NewIterator(read_options(), table_));
  }

  std::mt19937 random_{1};
  TemporaryFolder folder_;
  SystemClock clock_;
  std::shared_ptr<Database> database_ = must(Database::open(folder_.path(), clock_));
  rocksdb::ColumnFamilyHandle* table_ = database_->table(GetParam());
};

INSTANTIATE_TEST_SUITE_P(Tables, GroupedBufferTest,
                         ::testing::Values(Table::kMessages, Table::kQueue));

TEST_P(GroupedBufferTest, ItReadsAsAnOrderedMapDoes) {
  ASSERT_STREQ(database_->raw().GetOptions(table_).memtable_factory->Name(),
               grouped_buffers({})->Name());

  std::map<std::string, std::string> model;
  const auto expect_at = [&](const rocksdb::Iterator& rows, auto position) {
    ASSERT_EQ(rows.Valid(), position != model.end());
    if (rows.Valid()) {
      EXPECT_EQ(rows.key().ToString(), position->first);
      EXPECT_EQ(rows.value().ToString(), position->second);
    }
  };
  const auto before = [&](auto position) {
    return position == model.begin() ? model.end() : std::prev(position);
  };

  for (int step = 0; step < 5000; ++step) {
    const std::string key = random_key();
    std::string value;
    EXPECT_EQ(database_->raw().Get(read_options(), table_, key, &value).ok(), model.contains(key));
    EXPECT_EQ(value, model.contains(key) ? model.at(key) : "");

    const auto rows = iterator();
    rows->Seek(key);
    expect_at(*rows, model.lower_bound(key));
    rows->SeekForPrev(key);
    expect_at(*rows, before(model.upper_bound(key)));

    put(key, model[key] = std::to_string(step));
  }

  const auto rows = iterator();
  rows->SeekToFirst();
  for (auto position = model.begin(); position != model.end(); ++position, rows->Next()) {
    ASSERT_NO_FATAL_FAILURE(expect_at(*rows, position));
  }
  EXPECT_FALSE(rows->Valid());

  rows->SeekToLast();
  for (auto position = before(model.end()); position != model.end(); rows->Prev()) {
    ASSERT_NO_FATAL_FAILURE(expect_at(*rows, position));
    position = before(position);
  }
  EXPECT_FALSE(rows->Valid());
}

TEST_P(GroupedBufferTest, AReaderFindsEveryEarlierRowWhileMoreAreInserted) {
  constexpr int kRows = 20'000;
  const auto key_of = [](int row) {
    return ByteWriter().name(std::to_string(row * 7919 % 1000)).descending(row * 31 % kRows).take();
  };

  std::atomic<int> written = 0;
  const std::jthread writer([&] {
    for (int row = 0; row < kRows; written = ++row) {
      put(key_of(row), "");
    }
  });

  for (int known = 0; known < kRows;) {
    known = written;
    int found = 0;
    const auto rows = iterator();
    for (rows->SeekToFirst(); rows->Valid(); rows->Next()) {
      ++found;
    }
    ASSERT_GE(found, known);

    std::string value;
    ASSERT_TRUE(known == 0 ||
                database_->raw().Get(read_options(), table_, key_of(known - 1), &value).ok());
  }
}

}  // namespace
}  // namespace levee::rocks
