#include "engines/cql/messages/message_store.h"

#include <algorithm>
#include <array>
#include <random>

#include "engines/cql/testing/test_keyspace.h"
#include "messages/spaces.h"
#include "messages/testing/conformance.h"

namespace levee::messages {
namespace {

using cql::TestKeyspace;
using std::chrono::days;
using std::chrono::hours;
using ::testing::ElementsAre;

class KeyspaceSite final : public StoreSite {
 public:
  std::unique_ptr<MessageStore> open(Clock& /*clock*/) override { return must(keyspace_.open()); }

 private:
  TestKeyspace keyspace_;
};

std::unique_ptr<StoreSite> make_keyspace_site() {
  return TestKeyspace::has_cluster() ? std::make_unique<KeyspaceSite>() : nullptr;
}

INSTANTIATE_TEST_SUITE_P(Cql, MessageStoreConformance, ::testing::Values(make_keyspace_site));

class CqlMessages : public cql::WithKeyspace {
 protected:
  void open(std::string_view parameters = "") { store_ = must(keyspace_->open(parameters)); }

  void apply(ChannelWrites writes) {
    writes.channel = "c";
    must(keyspace_->run(store_->apply({&writes, 1})));
  }

  RowSlice read(RowQuery query) { return must(keyspace_->run(store_->read("c", query))); }

  MessageId id_ago(Duration age, int counter = 0) const {
    return MessageId{number(first_id_at(now_ - age)) + counter};
  }

  std::int64_t count(std::string_view rows) {
    const cql::Rows counted = keyspace_->select(fmt::format("SELECT COUNT(*) FROM {}", rows));
    return counted.reader().bigint().value();
  }

  const Time now_ = SystemClock().now();
  std::unique_ptr<MessageStore> store_;
};

TEST_F(CqlMessages, OneMessageFiveYearsBackTakesTwoQueriesFromEitherEnd) {
  open();
  const Row lone = row_at(id_ago(std::chrono::years(5)));
  apply({.rows = {lone}});

  for (const Order order : {Order::kNewestFirst, Order::kOldestFirst}) {
    const int reads_before = keyspace_->reads();
    const RowSlice slice = read({.order = order, .limit = 50});

    EXPECT_THAT(slice.rows, ElementsAre(lone));
    EXPECT_EQ(slice.stopped_at, std::nullopt);
    EXPECT_EQ(keyspace_->reads() - reads_before, 2);
  }
}

TEST_F(CqlMessages, APagesSummariesAndAShortListTakeOneQueryEach) {
  open();
  ChannelWrites writes;
  std::vector<SideKey> summaries;
  for (int index = 0; index < 100; ++index) {
    summaries.push_back(summary_key("c", id_ago(days(index))));
    writes.side.push_back({summaries.back(), id_ago(hours(0)), "summary"});
    writes.side.push_back({membership_key("u1", std::to_string(index)), id_ago(hours(0)), "id"});
  }
  apply(writes);

  const int reads_before = keyspace_->reads();
  const auto found = must(keyspace_->run(store_->find_side(summaries)));
  const SideSlice slice =
      must(keyspace_->run(store_->read_side({.list = membership_list("u1"), .limit = 500})));

  EXPECT_EQ(std::ranges::count_if(found, [](const auto& each) { return each.has_value(); }), 100);
  EXPECT_EQ(slice.records.size(), 100);
  EXPECT_EQ(slice.stopped_at, std::nullopt);
  EXPECT_EQ(keyspace_->reads() - reads_before, 2);
}

TEST_F(CqlMessages, ThousandsOfSettledOutboxEntriesAreSkippedInOneRead) {
  open();
  constexpr int kSettled = 5000;

  ChannelWrites writes;
  for (int version = 0; version < kSettled; ++version) {
    writes.side.push_back({outbox_key("c", Version{version}), id_ago(hours(0)), std::nullopt});
  }
  writes.side.push_back({outbox_key("c", Version{kSettled}), id_ago(hours(0)), "jobs"});
  apply(writes);

  EXPECT_THAT(must(keyspace_->run(store_->read_side({outbox_list("c")}))).records,
              ElementsAre(writes.side.back()));
}

TEST_F(CqlMessages, TheStepToVersionThreeIndexesOldChannelsAndCanRunAgain) {
  open();
  apply({.rows = {row_at(id_ago(hours(1)))}});
  keyspace_->change_schema("DROP TABLE $keyspace.side");
  keyspace_->write("DELETE FROM $keyspace.levee_schema WHERE store = 'messages'");
  keyspace_->write(
      "INSERT INTO $keyspace.levee_schema (store, version, bucket_hours) "
      "VALUES ('messages', 2, 240)");
  open();

  const SideRecord uncounted = uncounted_replies_record();
  EXPECT_THAT(must(keyspace_->run(store_->account_channels("default", "", 9))), ElementsAre("c"));
  EXPECT_THAT(must(keyspace_->run(store_->find_side({&uncounted.key, 1}))), ElementsAre(uncounted));
}

TEST_F(CqlMessages, APageOfASparseChannelIsComplete) {
  open();
  constexpr int kBuckets = 150;

  std::vector<Row> rows;
  rows.reserve(kBuckets);
  for (int bucket = 0; bucket < kBuckets; ++bucket) {
    rows.push_back(row_at(id_ago(days(10 * bucket))));
  }
  apply({.rows = rows});

  rows.resize(101);
  EXPECT_EQ(read({.limit = rows.size()}).rows, rows);
}

// With so many buckets of markers, some read runs out of round trips just as the last one ends.
TEST_F(CqlMessages, ACursorNeverLiesBeyondMessagesYetToBeSent) {
  open("bucket=1d");
  constexpr int kBuckets = 40;

  std::vector<Row> markers;
  markers.reserve(kBuckets);
  for (int age = 0; age < kBuckets; ++age) {
    markers.push_back(row_at(id_ago(days(age))).deleted_at(id_ago(days(0), 1)));
  }
  apply({.rows = markers});

  int cursors = 0;
  for (int age = 0; age < kBuckets; ++age) {
    const RowSlice slice = read({.oldest = id_ago(days(age)), .order = Order::kOldestFirst});
    EXPECT_LE(slice.stopped_at.value_or(kBeforeAll), id_ago(days(0)));
    cursors += slice.stopped_at ? 1 : 0;
  }
  EXPECT_GT(cursors, 0) << "no read stopped early";
}

TEST_F(CqlMessages, RandomRangesOverDenseSparseAndDeletedBucketsMatchAList) {
  open("bucket=1h");
  std::mt19937 random(5);

  // Each bucket has a run of up to 3,000 rows, of which none, half or all are deleted.
  std::vector<Row> rows;
  for (int age = 80; age > 0; --age) {
    const int run = std::array{0, 1, 1, 3, 128, 300, 3000}[random() % 7];
    const unsigned deleted_in_two = random() % 3;
    for (int counter = 0; counter < run; ++counter) {
      const Row row = row_at(id_ago(hours(age), counter));
      rows.push_back(random() % 2 < deleted_in_two ? row.deleted_at(id_ago(hours(0))) : row);
    }
  }
  apply({.rows = rows});

  for (int round = 0; round < 100; ++round) {
    RowQuery query = {
        .oldest = id_ago(hours(random() % 90)),
        .newest = rows[random() % rows.size()].message.id,
        .order = round % 2 == 0 ? Order::kNewestFirst : Order::kOldestFirst,
        .limit = 1 + random() % 400,
        .with_markers = round % 5 == 0,
    };
    const RowSlice slice = read(query);

    const bool newest_first = query.order == Order::kNewestFirst;
    MessageId& far_end = newest_first ? query.oldest : query.newest;
    far_end = slice.stopped_at.value_or(far_end);

    std::vector<Row> expected;
    std::ranges::copy_if(rows, std::back_inserter(expected), [&](const Row& row) {
      return row.message.id >= query.oldest && row.message.id <= query.newest &&
             (!row.deleted || query.with_markers);
    });
    if (newest_first) {
      std::ranges::reverse(expected);
    }
    ASSERT_EQ(slice.rows, expected) << "in round " << round;
    ASSERT_LE(slice.rows.size(), query.limit);
  }
}

TEST_F(CqlMessages, ADeleteErasesTheTextAndAPurgeErasesTheRows) {
  open();
  Row edited = row_at(id_ago(days(40)), "secret");
  edited.message.version = id_ago(hours(1));
  const Row deleted = row_at(id_ago(days(2), 1), "secret");
  apply({.rows = {edited, row_at(id_ago(days(2), 0), "secret"), deleted}});

  apply({.rows = {deleted.deleted_at(id_ago(hours(2)))}, .purge_before = deleted.message.id});

  EXPECT_FALSE(keyspace_->select("SELECT * FROM $keyspace.messages").cells.contains("secret"));
  EXPECT_EQ(count("$keyspace.messages"), 1);
  EXPECT_EQ(count("$keyspace.channels"), 1);
}

TEST_F(CqlMessages, ADropErasesRowsThatLandedInBucketsWhichThePurgeDidNotKnow) {
  open();
  const ChannelWrites purge{.channel = "c", .purge_before = id_ago(days(2))};
  apply({.rows = {row_at(id_ago(days(90))), row_at(id_ago(days(30)))}});
  apply(purge);
  apply({.rows = {row_at(id_ago(days(60))), row_at(predecessor(id_ago(days(2))))}});
  EXPECT_EQ(count("$keyspace.messages"), 2);

  must(keyspace_->run(store_->drop({&purge, 1})));
  EXPECT_EQ(count("$keyspace.messages"), 0);
}

TEST_F(CqlMessages, TheSlicesOfAPartitionOfSideRecordsCoverItOnce) {
  open();
  std::vector<SideRecord> written;
  for (const std::string key : {"\x01", "0", "a", "a key of over eight bytes", "\xff\xff"}) {
    written.push_back({{{Space::kProgress, "c", ""}, key}, id_ago(hours(1)), ""});
  }
  apply({.side = written});

  const auto scan = [&](const ScanRange& range) {
    const ScanPage page = must(keyspace_->run(store_->scan(range, 100)));
    return page.writes.empty() ? std::vector<SideRecord>() : page.writes.front().side;
  };
  std::vector<ScanRange> ranges = must(keyspace_->run(store_->sweep_ranges()));
  while (!store_->describe(ranges.front()).contains(", key ")) {
    const auto holder = std::ranges::find(ranges, written, scan);
    ASSERT_NE(holder, ranges.end());
    ranges = store_->subdivide(*holder);
  }

  std::vector<SideRecord> found;
  for (const ScanRange& slice : ranges) {
    std::ranges::move(scan(slice), std::back_inserter(found));
  }
  EXPECT_EQ(found, written);
}

TEST_F(CqlMessages, LargeBatchesAndLookupsAreSplit) {
  open();
  ChannelWrites writes;
  std::vector<MessageId> ids;
  std::vector<Nonce> nonces;
  for (int counter = 0; counter < 450; ++counter) {
    ids.push_back(id_ago(hours(1), counter));
    nonces.push_back({"u1", std::to_string(counter)});

    // Together they are over the 16 MiB that Cassandra takes in one write.
    writes.rows.push_back(
        row_at(ids.back(), std::string(counter < 150 ? kMaxContentBytes : 1, 'x')));
    writes.nonces.push_back({nonces.back(), ids.back()});
  }
  apply(writes);

  EXPECT_TRUE(std::ranges::equal(must(keyspace_->run(store_->find("c", ids))), writes.rows));
  EXPECT_THAT(must(keyspace_->run(store_->find_nonces("c", nonces))),
              ::testing::ElementsAreArray(ids));
}

TEST_F(CqlMessages, AWriteThatFailsHalfwayIsUnknownAndLeavesNoRowWithoutItsNonce) {
  open();
  keyspace_->change_schema("DROP TABLE $keyspace.nonces");

  const Row row = row_at(id_ago(hours(1)));
  const ChannelWrites writes = {"c", {row}, {}, {{{"u1", "nonce"}, row.message.id}}};
  EXPECT_THAT(keyspace_->run(store_->apply({&writes, 1})), FailsWith(Code::kUnknown, "nonces"));
  EXPECT_EQ(count("$keyspace.messages"), 0);

  // The bucket is listed, and empty.
  EXPECT_THAT(read({}).rows, ::testing::IsEmpty());
  EXPECT_LE(must(keyspace_->run(store_->high_water("c"))), row.message.id);
}

}  // namespace
}  // namespace levee::messages
