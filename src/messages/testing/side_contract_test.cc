// What store.h and side.h promise of side records, clause by clause.

#include <algorithm>
#include <map>
#include <random>

#include "messages/spaces.h"
#include "messages/testing/conformance.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;
using ::testing::UnorderedElementsAreArray;

// All that the query's range holds, however many reads that takes.
Task<std::vector<SideRecord>> read_whole_side_range(LiveStore& store, SideQuery query) {
  std::vector<SideRecord> records;
  while (true) {
    SideSlice slice = must(co_await store.read_side(query));
    EXPECT_LE(slice.records.size(), query.limit);
    std::ranges::move(slice.records, std::back_inserter(records));

    if (!slice.stopped_at) {
      co_return records;
    }
    if (query.order == Order::kOldestFirst) {
      query.from = key_after(*slice.stopped_at);
    } else {
      query.to = *slice.stopped_at;
    }
  }
}

TEST_P(MessageStoreConformance, ASideRecordIsFoundOnlyUnderItsWholeKey) {
  const std::string bytes("\0\xff", 2);
  const std::vector<SideRecord> records = {
      {{{Space::kReactions, "c", "a"}, "bc"}, id_ago(1s), "first"},
      {{{Space::kReactions, "c", "ab"}, "c"}, id_ago(1s), "second"},
      {{{Space::kReactions, "ca", ""}, "bc"}, id_ago(1s), ""},
      {{{Space::kMentions, "c", "a"}, "bc"}, id_ago(1s), std::nullopt},
      {{{Space::kOutbox, "c", bytes}, bytes}, id_ago(1s), bytes},
  };
  apply({.side = records});
  restart();

  const SideKey unknown = {{Space::kReactions, "c", "a"}, "c"};
  const std::vector keys = {records[4].key, records[3].key, unknown,       records[2].key,
                            records[1].key, records[0].key, records[4].key};
  EXPECT_THAT(must(run(store_->find_side(keys))),
              ElementsAre(records[4], records[3], std::nullopt, records[2], records[1], records[0],
                          records[4]));
  EXPECT_THAT(must(run(store_->find_side({}))), IsEmpty());

  EXPECT_THAT(run(read_whole_side_range(*store_, {records[0].key.list})), ElementsAre(records[0]));
  EXPECT_THAT(run(read_whole_side_range(*store_, {records[3].key.list})), IsEmpty());
  EXPECT_THAT(run(read_whole_side_range(*store_, {records[4].key.list})), ElementsAre(records[4]));
}

TEST_P(MessageStoreConformance, TheHighestSideVersionWinsInAnyOrderAndAMarkerWinsATie) {
  int counter = 0;
  for (const bool is_revived : {false, true}) {
    std::vector<int> order = {0, 1, 2, 3};
    do {
      const SideKey key = member_key("c", std::to_string(counter++));
      const SideRecord marker = {key, id_ago(1s, 1), std::nullopt};
      const SideRecord last = is_revived ? SideRecord{key, id_ago(1s, 2), "a"} : marker;
      const std::vector<SideRecord> versions = {
          {key, id_ago(1h), "z"}, {key, id_ago(1s, 1), "z"}, marker, last};
      for (const int index : order) {
        apply({.side = {versions[index]}});
      }

      ASSERT_THAT(must(run(store_->find_side({&key, 1}))), ElementsAre(last));
    } while (std::ranges::next_permutation(order).found);
  }

  EXPECT_EQ(run(read_whole_side_range(*store_, {.list = member_list("c"), .limit = 5})).size(), 24);
}

TEST_P(MessageStoreConformance, ATransientMarkerBeatsEarlierMillisecondsAndNoLaterRecord) {
  const SideKey key = unfinished_key("c");
  const SideRecord marker = {key, id_ago(1s, 0), std::nullopt};
  const SideRecord later = {key, id_ago(1s, 1), ""};

  apply({.side = {marker}});
  apply({.side = {{key, id_ago(1s + 1ms), ""}}});
  EXPECT_THAT(must(run(store_->find_side({&key, 1}))), ElementsAre(marker));

  apply({.side = {later}});
  apply({.side = {marker}});
  EXPECT_THAT(run(read_whole_side_range(*store_, {unfinished_list()})), ElementsAre(later));
}

TEST_P(MessageStoreConformance, RandomSideRangesMatchAListInBothOrders) {
  constexpr int kKeys = 1500;
  std::mt19937 random(21);
  const auto key_at = [](std::int64_t index) { return encode_id(Snowflake{index - kKeys / 2}); };

  for (const SideList& list : {reply_list("c", MessageId{-1}), outbox_list("c")}) {
    // Runs of 300 keys, of which none, half or all are markers.
    std::vector<SideRecord> records;
    for (int index = 0; index < kKeys; ++index) {
      const bool is_marker = static_cast<int>(random() % 2) < index / 300 % 3;
      records.push_back({{list, key_at(index)}, id_ago(1s)});
      if (!is_marker) {
        records.back().value = std::to_string(index);
      }
    }
    apply({.side = records});

    for (int round = 0; round < 12; ++round) {
      const SideQuery query = {
          .list = list,
          .from = round % 3 == 0 ? "" : key_at(random() % kKeys),
          .to = round % 4 < 2 ? "" : key_at(random() % kKeys),
          .order = round % 2 == 0 ? Order::kOldestFirst : Order::kNewestFirst,
          .limit = 40 + random() % 400,
      };

      std::vector<SideRecord> expected;
      std::ranges::copy_if(records, std::back_inserter(expected), [&](const SideRecord& record) {
        const std::string& key = record.key.key;
        return record.value && key >= query.from && (query.to.empty() || key < query.to);
      });
      if (query.order == Order::kNewestFirst) {
        std::ranges::reverse(expected);
      }
      ASSERT_EQ(run(read_whole_side_range(*store_, query)), expected) << "in round " << round;
    }
  }
}

TEST_P(MessageStoreConformance, ManySideRecordsAreFoundAtOnce) {
  std::vector<SideRecord> records;
  std::vector<SideKey> keys;
  for (int index = 0; index < 300; ++index) {
    keys.push_back(index % 2 == 0 ? summary_key("c", id_ago(std::chrono::days(index)))
                                  : member_key("c", std::to_string(index)));
    records.push_back({keys.back(), id_ago(1s), std::to_string(index)});
  }
  apply({.side = records});

  EXPECT_THAT(must(run(store_->find_side(keys))), ::testing::ElementsAreArray(records));
}

TEST_P(MessageStoreConformance, ASideReadStopsAtItsByteLimit) {
  for (const std::int64_t version : {1, 2, 3}) {
    apply({.side = {{outbox_key("c", Version{version}), id_ago(1s), std::string(100'000, 'x')}}});
  }

  const SideSlice slice =
      must(run(store_->read_side({.list = outbox_list("c"), .limit = 100, .max_bytes = 150'000})));
  EXPECT_EQ(slice.records.size(), 2);
  EXPECT_EQ(slice.stopped_at, encode_id(Version{2}));
}

TEST_P(MessageStoreConformance, APageSaysWhetherItsChannelHasSummariesAndAPurgeHidesNone) {
  const Row row = row_at(id_ago(1h));
  const SideRecord summary = {summary_key("c", id_ago(2h)), id_ago(1s), encode_summary({})};
  const SideRecord member = {member_key("c", "u1"), id_ago(1s), ""};
  apply({.rows = {row}, .side = {member}});
  apply({.channel = "c2", .rows = {row}});
  EXPECT_FALSE(must(run(store_->read("c", {}))).may_have_summaries);

  apply({.side = {summary}});
  restart();
  apply({.purge_before = row.message.id, .side = {member}});

  EXPECT_TRUE(must(run(store_->read("c", {}))).may_have_summaries);
  EXPECT_FALSE(must(run(store_->read("c2", {}))).may_have_summaries);
  EXPECT_THAT(must(run(store_->find_side({&summary.key, 1}))), ElementsAre(summary));
}

TEST_P(MessageStoreConformance, MembersAndMetadataMakeAChannelAndNoOtherSideRecordDoes) {
  const Version version = id_ago(1s);
  apply({.channel = "a/joined",
         .side = {{member_key("a/joined", "u1"), version, ""},
                  {membership_key("u1", "a/joined"), version, encode_id(kBeforeAll)}}});
  apply({.channel = "a/named", .side = {{metadata_key("a/named"), version, "{}"}}});
  apply({.channel = "a/other",
         .side = {{redo_key("a/other"), version, std::nullopt},
                  {unfinished_key("a/other"), version, ""}}});

  EXPECT_THAT(must(run(store_->channels("", 9))), UnorderedElementsAre("a/joined", "a/named"));
  EXPECT_THAT(must(run(store_->account_channels("a", "", 9))), ElementsAre("a/joined", "a/named"));
}

TEST_P(MessageStoreConformance, AnAccountsChannelsComeInOrderAndWithoutOthers) {
  const std::map<std::string, std::vector<std::string>> accounts = {
      {"a", {"a/", "a/1", "a/2/3", "a/雑談"}},
      {"a b", {"a b/1"}},
      {"a/2", {}},
      {"default", {"/x", "a", "a b", "a0", "default/1", "z"}},
      {"nobody", {}},
  };
  for (const auto& [account, channels] : accounts) {
    for (const std::string& channel : channels) {
      apply(channel == "a0" ? ChannelWrites{.channel = channel, .purge_before = id_ago(1s)}
                            : ChannelWrites{.channel = channel, .rows = {row_at(id_ago(1s))}});
    }
  }
  restart();

  for (const auto& [account, channels] : accounts) {
    std::vector<std::string> listed;
    for (std::size_t found = 2; found == 2;) {
      const std::string after = listed.empty() ? "" : listed.back();
      const auto names = must(run(store_->account_channels(account, after, 2)));
      listed.insert(listed.end(), names.begin(), names.end());
      found = names.size();
    }
    EXPECT_EQ(listed, channels) << "of " << account;
  }
  EXPECT_THAT(must(run(store_->account_channels("a", "b", 9))), IsEmpty());
}

TEST_P(MessageStoreConformance, AScanGivesEachSideRecordOnceUnderItsScope) {
  std::vector<SideRecord> written;
  for (int index = 0; index < 6; ++index) {
    const std::string channel = fmt::format("channel-{}", index);
    const std::vector<SideRecord> records = {
        {summary_key(channel, id_ago(1h)), id_ago(1s), encode_summary({})},
        {reaction_key(channel, id_ago(1h), "wave", "u1"), id_ago(1s), std::nullopt},
        {membership_key("u1", channel), id_ago(1s), encode_id(kBeforeAll)},
        {unfinished_key(channel), id_ago(1s), ""},
    };
    apply({.channel = channel, .rows = {row_at(id_ago(1h))}, .side = records});
    written.insert(written.end(), records.begin(), records.end());
  }

  std::vector<SideRecord> found;
  for (const ScanRange& range : must(run(store_->split(4)))) {
    for (std::optional<ScanRange> rest = range; rest;) {
      const ScanPage page = must(run(store_->scan(*rest, 5)));
      for (const ChannelWrites& part : page.writes) {
        for (const SideRecord& record : part.side) {
          EXPECT_EQ(record.key.list.scope, part.channel);
          found.push_back(record);
        }
      }
      rest = page.rest;
    }
  }
  EXPECT_THAT(found, UnorderedElementsAreArray(written));
}

TEST_P(MessageStoreConformance, ASideOverwriteBeatsAnythingBeforeItAndNothingAfter) {
  const std::vector keys = {summary_key("c", id_ago(1h)), unfinished_key("c"), pins_key("c")};
  apply({.rows = {row_at(id_ago(1h))},
         .side = {{keys[1], id_ago(2s), std::nullopt}, {keys[2], id_ago(2s), "wrong"}}});

  const std::vector<SideRecord> right = {{keys[0], id_ago(1min), "right"},
                                         {keys[1], id_ago(1min), ""},
                                         {keys[2], id_ago(1min), std::nullopt}};
  must(run(store_->overwrite_side(right)));
  EXPECT_THAT(must(run(store_->find_side(keys))), ::testing::ElementsAreArray(right));
  EXPECT_TRUE(must(run(store_->read("c", {}))).may_have_summaries);

  const SideRecord later = {keys[2], first_id_at(SystemClock().now() + 1ms), "later"};
  apply({.side = {later}});
  EXPECT_THAT(must(run(store_->find_side({&later.key, 1}))), ElementsAre(later));
}

TEST_P(MessageStoreConformance, ASideReadGivesMarkersIfItIsAskedTo) {
  const SideRecord kept{membership_key("u", "a"), id_ago(2s), encode_id(kBeforeAll)};
  const SideRecord marker{membership_key("u", "b"), id_ago(1s)};
  apply({.side = {kept, marker}});

  const SideQuery query{.list = membership_list("u"), .limit = 10, .with_markers = true};
  EXPECT_THAT(must(run(store_->read_side(query))).records, ::testing::ElementsAre(kept, marker));
}

}  // namespace
}  // namespace levee::messages
