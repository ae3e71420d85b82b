// The contract of store.h, clause by clause.

#include <algorithm>

#include "messages/testing/conformance.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using std::chrono::years;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;
using ::testing::UnorderedElementsAreArray;

Row edit_of(const Row& row, Version version, std::string content) {
  Row edited = row;
  edited.message.version = version;
  edited.message.content = std::move(content);
  edited.message.edited_at = time_of(version);
  edited.origin = row.first_fingerprint();
  return edited;
}

TEST_P(MessageStoreConformance, EveryFieldSurvivesARestart) {
  Row full = edit_of(row_at(id_ago(1h)), id_ago(1min), std::string("nul \0 and 🌊", 14));
  full.message.metadata = R"({"big": 123456789012345678901234567890})";
  full.message.reply_to = MessageId{-5};
  full.message.mentions = {"u2", "雑談"};
  const Row bare = row_at(id_ago(2h), "");
  const Row largest = row_at(id_ago(3h), std::string(kMaxContentBytes, 'x'));
  apply({.rows = {full, bare, largest}});

  restart();

  const std::vector ids = {bare.message.id, id_ago(5h), full.message.id, bare.message.id};
  EXPECT_THAT(must(run(store_->find("c", ids))), ElementsAre(bare, std::nullopt, full, bare));
  EXPECT_THAT(read_all("c"), ElementsAre(full, bare, largest));
}

TEST_P(MessageStoreConformance, ReadsRangesBothWaysAcrossYearsAndAcrossZero) {
  std::vector<Row> rows = {row_at(MessageId{-(1LL << 60)}), row_at(MessageId{-1}),
                           row_at(MessageId{0}), row_at(MessageId{1})};
  for (const Duration age : {Duration(years(5)), Duration(days(40)), Duration(days(11)), 1us}) {
    rows.push_back(row_at(id_ago(age, 0)));
    rows.push_back(row_at(id_ago(age, 1)));
  }
  apply({.rows = rows});
  apply({.channel = "c2", .rows = {row_at(id_ago(days(3)))}});

  for (const std::size_t limit : {1, 3, 100}) {
    EXPECT_EQ(read_all("c", {.order = Order::kOldestFirst, .limit = limit}), rows);
    EXPECT_EQ(read_all("c", {.limit = limit}), std::vector(rows.rbegin(), rows.rend()));
  }

  const RowQuery inner{.oldest = rows[1].message.id, .newest = rows[4].message.id, .limit = 2};
  EXPECT_THAT(read_all("c", inner), ElementsAre(rows[4], rows[3], rows[2], rows[1]));
  EXPECT_THAT(read_all("c", {.oldest = MessageId{1}, .newest = MessageId{0}}), IsEmpty());
  EXPECT_THAT(read_all("unknown"), IsEmpty());
}

TEST_P(MessageStoreConformance, AReadStopsAtItsByteLimit) {
  const std::string big(100'000, 'x');
  apply({.rows = {row_at(id_ago(1s), big), row_at(id_ago(2s), big), row_at(id_ago(3s), big)}});

  const RowSlice slice = must(run(store_->read("c", {.limit = 100, .max_bytes = 150'000})));
  EXPECT_EQ(slice.rows.size(), 2);
  EXPECT_EQ(slice.stopped_at, id_ago(2s));
}

TEST_P(MessageStoreConformance, AReadWithoutRepliesPassesOverALongRunOfThem) {
  const Row parent = row_at(id_ago(2h));
  const Row last = row_at(id_ago(1s));
  ChannelWrites writes{.rows = {parent, last}};
  for (int counter = 0; counter < 600; ++counter) {
    writes.rows.push_back(row_at(id_ago(1h, counter)));
    writes.rows.back().message.reply_to = parent.message.id;
  }
  apply(writes);

  EXPECT_THAT(read_all("c", {.with_replies = false}), ElementsAre(last, parent));
  EXPECT_THAT(read_all("c", {.order = Order::kOldestFirst, .limit = 9, .with_replies = false}),
              ElementsAre(parent, last));
}

TEST_P(MessageStoreConformance, TheSameRowWinsInAnyOrderAndAMarkerBeatsAnyEdit) {
  for (const bool with_marker : {false, true}) {
    std::vector<int> order = {0, 1, 2, 3};
    int counter = 0;
    do {
      const Row sent = row_at(id_ago(with_marker ? 1h : 2h, counter++));
      const Row last_edit = edit_of(sent, id_ago(1s, 1), "a");
      const Row marker = sent.deleted_at(id_ago(2s));
      const std::vector<Row> versions = {sent, edit_of(sent, id_ago(1s, 0), "z"), last_edit,
                                         with_marker ? marker : sent};
      for (const int index : order) {
        apply({.rows = {versions[index]}});
      }

      ASSERT_THAT(must(run(store_->find("c", {&sent.message.id, 1}))),
                  ElementsAre(with_marker ? marker : last_edit));
    } while (std::ranges::next_permutation(order).found);
  }

  EXPECT_EQ(read_all("c").size(), 24);
  EXPECT_EQ(read_all("c", {.limit = 10, .with_markers = true}).size(), 48);
}

TEST_P(MessageStoreConformance, APurgeHidesOlderRowsForGood) {
  const Row old = row_at(id_ago(days(30)));
  const Row edge = row_at(id_ago(1h, 1));
  EXPECT_EQ(must(run(store_->purged_before("c"))), kBeforeAll);

  apply({.rows = {old, row_at(id_ago(1h, 0)), edge}});
  apply({.channel = "c2", .rows = {old}});
  apply({.purge_before = edge.message.id});
  apply({.purge_before = id_ago(days(50))});
  apply({.rows = {edit_of(old, id_ago(0s), "late")}});
  restart();

  EXPECT_EQ(must(run(store_->purged_before("c"))), edge.message.id);
  EXPECT_THAT(read_all("c", {.with_markers = true}), ElementsAre(edge));
  EXPECT_THAT(read_all("c", {.order = Order::kOldestFirst}), ElementsAre(edge));
  EXPECT_THAT(must(run(store_->find("c", {&old.message.id, 1}))), ElementsAre(std::nullopt));
  EXPECT_THAT(read_all("c2"), ElementsAre(old));
}

TEST_P(MessageStoreConformance, HighWaterCoversRowsEditsAndPurgesAcrossRestarts) {
  const auto high_water_after_restart = [this] {
    const Version before = must(run(store_->high_water("c")));
    restart();
    return std::min(before, must(run(store_->high_water("c"))));
  };

  const Row row = row_at(id_ago(days(20)));
  apply({.rows = {row}});
  EXPECT_GE(high_water_after_restart(), row.message.id);

  apply({.rows = {edit_of(row, id_ago(1h), "edited")},
         .changes = {{id_ago(1h), ChangeRecord::Kind::kEdited, row.message.id}}});
  EXPECT_GE(high_water_after_restart(), id_ago(1h));

  apply({.changes = {{id_ago(1min), ChangeRecord::Kind::kPurged, id_ago(2min)}},
         .purge_before = id_ago(2min)});
  EXPECT_GE(high_water_after_restart(), id_ago(1min));
  EXPECT_LT(high_water_after_restart(), id_ago(0s));
}

TEST_P(MessageStoreConformance, NoncesBelongToAChannelAndAnAuthor) {
  apply({.nonces = {{{"ab", "c"}, id_ago(1s)}}});
  restart();

  const std::vector<Nonce> nonces = {{"a", "bc"}, {"ab", "c"}, {"other", "c"}};
  EXPECT_THAT(must(run(store_->find_nonces("c", nonces))),
              ElementsAre(std::nullopt, id_ago(1s), std::nullopt));
  EXPECT_THAT(must(run(store_->find_nonces("c2", nonces))), ::testing::Each(std::nullopt));
}

TEST_P(MessageStoreConformance, ChangeRecordsComeOldestFirst) {
  const ChangeRecord first{id_ago(days(6)), ChangeRecord::Kind::kEdited, MessageId{-7}};
  const ChangeRecord second{id_ago(2s), ChangeRecord::Kind::kDeleted, MessageId{8}};
  const ChangeRecord third{id_ago(1s), ChangeRecord::Kind::kPurged, MessageId{9}};
  const ChangeRecord fourth{id_ago(0s), ChangeRecord::Kind::kUpdated, MessageId{10}};
  apply({.changes = {third, first, fourth, second}});
  apply({.changes = {second}});

  EXPECT_THAT(must(run(store_->read_changes("c", kBeforeAll, 2))), ElementsAre(first, second));
  EXPECT_THAT(must(run(store_->read_changes("c", first.version, 9))),
              ElementsAre(second, third, fourth));
  EXPECT_THAT(must(run(store_->read_changes("c2", kBeforeAll, 9))), IsEmpty());
}

TEST_P(MessageStoreConformance, ListsEachChannelOnceUnlessAPurgeHasEmptiedIt) {
  for (const char* channel : {"a", "a b", "a c", "a d", "ab", "b", "雑談"}) {
    apply({.channel = channel, .rows = {row_at(id_ago(1s)), row_at(id_ago(days(30)))}});
  }
  for (const char* emptied : {"a b", "a c", "a d"}) {
    apply({.channel = emptied, .purge_before = id_ago(0s)});
  }
  apply({.channel = "ab", .purge_before = id_ago(1h)});

  std::vector<std::string> listed;
  for (std::size_t found = 3; found == 3;) {
    const auto names = must(run(store_->channels(listed.empty() ? "" : listed.back(), 3)));
    listed.insert(listed.end(), names.begin(), names.end());
    found = names.size();
  }
  EXPECT_THAT(listed, UnorderedElementsAre("a", "ab", "b", "雑談"));
}

TEST_P(MessageStoreConformance, AScanGivesBackEverythingThatWasApplied) {
  std::vector<ChannelWrites> written;
  for (int index = 0; index < 12; ++index) {
    const Row row = row_at(id_ago(days(15 * index)));
    written.push_back({
        .channel = fmt::format("channel-{}", index),
        .rows = {row, row_at(id_ago(1h)).deleted_at(id_ago(1s))},
        .changes = {{id_ago(1s), ChangeRecord::Kind::kDeleted, id_ago(1h)}},
        .nonces = {{{"u1", "n"}, id_ago(2s)}},
        .purge_before = id_ago(years(2)),
    });
    must(run(store_->apply({&written.back(), 1})));
    if (index % 5 == 4) {
      restart();
    }
  }

  std::map<std::string, ChannelWrites> found;
  for (const ScanRange& range : must(run(store_->split(4)))) {
    for (std::optional<ScanRange> rest = range; rest;) {
      const ScanPage page = must(run(store_->scan(*rest, 5)));
      for (const ChannelWrites& part : page.writes) {
        ChannelWrites& whole = found[part.channel];
        std::ranges::copy(part.rows, std::back_inserter(whole.rows));
        std::ranges::copy(part.changes, std::back_inserter(whole.changes));
        std::ranges::copy(part.nonces, std::back_inserter(whole.nonces));
        whole.purge_before = std::max(whole.purge_before, part.purge_before);
      }
      rest = page.rest;
    }
  }

  EXPECT_EQ(found.size(), written.size());
  for (const ChannelWrites& expected : written) {
    EXPECT_THAT(found[expected.channel].rows, UnorderedElementsAreArray(expected.rows));
    EXPECT_THAT(found[expected.channel].changes, ElementsAreArray(expected.changes));
    EXPECT_THAT(found[expected.channel].nonces, ElementsAreArray(expected.nonces));
    EXPECT_EQ(found[expected.channel].purge_before, expected.purge_before);
  }
}

TEST_P(MessageStoreConformance, WhatChangesBetweenAScanAndItsLoadStaysSo) {
  // Enough rows for an engine's quickest way of loading.
  ChannelWrites scanned{.channel = "c"};
  for (int counter = 24'999; counter >= 0; --counter) {
    scanned.rows.push_back(row_at(id_ago(1h, counter)));
  }

  const Row edited = edit_of(scanned.rows[0], id_ago(1s), "edited");
  apply({.rows = {edited, scanned.rows[1].deleted_at(id_ago(1s))}});
  apply({.purge_before = scanned.rows[2].message.id});
  must(run(store_->load({&scanned, 1})));
  restart();

  EXPECT_THAT(read_all("c"), ElementsAre(edited, scanned.rows[2]));
}

TEST_P(MessageStoreConformance, AnOverwriteBeatsAnythingBeforeItAndNothingAfter) {
  const Row edited = row_at(id_ago(1h));
  const Row deleted = row_at(id_ago(2h));
  apply({.rows = {edit_of(edited, id_ago(2s), "wrong"), deleted.deleted_at(id_ago(2s))}});

  must(run(store_->overwrite("c", std::vector{edited, deleted})));
  EXPECT_THAT(read_all("c"), ElementsAre(edited, deleted));

  const Version later = first_id_at(SystemClock().now() + 1ms);
  apply({.rows = {edit_of(edited, later, "right"), deleted.deleted_at(later)}});
  EXPECT_THAT(read_all("c"), ElementsAre(edit_of(edited, later, "right")));
}

TEST_P(MessageStoreConformance, NotesAreKeptByNamespaceInOrderOfKey) {
  const auto write = [this](std::string_view note_namespace, std::vector<Note> notes) {
    clock_.advance(1us);
    must(run(store_->write_notes(note_namespace, notes, clock_.now())));
  };
  write("first", {{"b", "old"}, {"a", std::string(1, '\0')}, {"c", "erased"}, {"d", "last"}});
  write("first", {{"b", "new"}, {"c", ""}});
  write("first2", {{"a", "other"}});
  restart();

  EXPECT_THAT(must(run(store_->read_notes("first", "", 2))),
              ElementsAre(Note{"a", {'\0'}}, Note{"b", "new"}));
  EXPECT_THAT(must(run(store_->read_notes("first", "b", 9))), ElementsAre(Note{"d", "last"}));
  EXPECT_THAT(must(run(store_->channels("", 9))), IsEmpty());
}

}  // namespace
}  // namespace levee::messages
