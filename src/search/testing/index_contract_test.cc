// The contract of Index. The tests are few and long, because an index in OpenSearch is slow to
// make.

#include <algorithm>
#include <limits>

#include <absl/strings/str_split.h>

#include "base/text.h"
#include "search/testing/conformance.h"
#include "search/text/terms.h"

namespace levee::search::contract {
namespace {

using messages::kAfterAll;
using messages::Snowflake;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::IsEmpty;

constexpr messages::UserDigest kAnn{0x00, 0xff, 1};
constexpr messages::UserDigest kBob{0x00, 0xff, 2};

Document document(std::int64_t id, std::string terms, messages::UserDigest author = kAnn) {
  return {Snowflake{id}, Snowflake{id}, author, std::move(terms)};
}

Document edited(std::int64_t id, std::int64_t version, std::string terms) {
  return {Snowflake{id}, Snowflake{version}, kAnn, std::move(terms)};
}

Deletion deletion(std::int64_t id, std::int64_t version) {
  return {Snowflake{id}, Snowflake{version}};
}

IdRange ids(std::int64_t oldest, std::int64_t newest) {
  return {Snowflake{oldest}, Snowflake{newest}};
}

Hit hit(std::string channel, std::int64_t id) {
  return {std::move(channel), Snowflake{id}};
}

Phrase phrase(const std::string& terms) {
  return {.terms = absl::StrSplit(terms, ' ')};
}

Phrase prefix(std::string start) {
  return {.terms = {std::move(start)}, .ends_with_prefix = true};
}

Query having(const std::string& terms) {
  return {.required = {phrase(terms)}};
}

// Matches hits with these IDs, in this order.
auto has_ids(const std::vector<std::int64_t>& expected) {
  const auto ids_of = [](const std::vector<Hit>& hits) {
    std::vector<std::int64_t> numbers(hits.size());
    std::ranges::transform(hits, numbers.begin(), [](const Hit& one) { return number(one.id); });
    return numbers;
  };
  return ::testing::ResultOf(ids_of, ElementsAreArray(expected));
}

TEST_P(IndexConformance, GivesHitsInOrderAndInPages) {
  // A double can't tell the neighbours at either end apart.
  constexpr std::int64_t kTop = std::numeric_limits<std::int64_t>::max() - 1;
  const std::vector<Hit> all{hit("a/b", kTop), hit("a/b", kTop - 1), hit("a/B", 7),
                             hit("a/b", 7),    hit("a/b2", 7),       hit("a/\uff5e", 7),
                             hit("a/😀", 7),   hit("a/B", 0),        hit("a/b", -1),
                             hit("a/B", -9),   hit("a/b", 1 - kTop), hit("a/B", -kTop)};
  std::vector<ChannelUpdate> updates;
  for (const Hit& one : all) {
    updates.insert(updates.begin(), {one.channel, {}, {}, {document(number(one.id), "x")}, "at"});
  }
  write(updates);
  write(updates);
  write({{.channel = "a,b/b", .added = {document(8, "x")}}});
  write({{.channel = "lobby", .added = {document(9, "x")}}});

  EXPECT_EQ(find_text(having("x")), all);
  EXPECT_EQ(find_text({}), all);
  EXPECT_THAT(find({.account = "a,b", .limit = 9}), ElementsAre(hit("a,b/b", 8)));
  EXPECT_THAT(find({.account = "default", .limit = 9}), ElementsAre(hit("lobby", 9)));
  EXPECT_THAT(find({.account = "b"}), IsEmpty());

  for (auto last = all.begin(); last != all.end(); ++last) {
    const std::vector<Hit> page(last + 1, last + std::min<std::ptrdiff_t>(3, all.end() - last));
    EXPECT_EQ(find({.account = "a", .query = having("x"), .after = *last, .limit = 2}), page);
  }
  EXPECT_THAT(find({.account = "a", .after = hit("a/b1", 7)}), ElementsAre(hit("a/b2", 7)));
  EXPECT_THAT(find({.account = "a", .after = hit("a/z", 6)}), ElementsAre(hit("a/B", 0)));

  const auto within = [&](IdRange range) {
    return find({.account = "a", .ids = range, .limit = all.size()});
  };
  EXPECT_THAT(within(ids(-9, 0)), has_ids({0, -1, -9}));
  EXPECT_THAT(within(ids(kTop - 1, kTop - 1)), has_ids({kTop - 1}));
  EXPECT_THAT(within({.newest = Snowflake{-kTop}}), has_ids({-kTop}));
  EXPECT_THAT(within(ids(7, 0)), IsEmpty());

  IndexQuery wide{.account = "a", .channels = {"a/B", "a/😀"}, .limit = all.size()};
  while (wide.channels.size() < 10'000) {
    wide.channels.push_back(fmt::format("a/{}", wide.channels.size()));
  }
  EXPECT_THAT(find(wide), has_ids({7, 7, 0, -9, -kTop}));
}

TEST_P(IndexConformance, MatchesTermsExactly) {
  const std::vector<std::string> odd{"\"",  "\\", "*",     "a?",  "a.*", "AND",  "id:1", "(x",
                                     "{}",  "-x", "/[a]/", "x~2", "Đi",  "đi",   "東",   "東京",
                                     "ไทย", "😀", "%2a",   "1.0", "1",   "null", "true"};
  const std::string longest(kMaxTermBytes, 'w');
  const std::string channel = "a/\"\\ *" + std::string(kMaxNameBytes - 6, 'c');

  ChannelUpdate update{.channel = channel};
  update.added = {document(1, "red fox jumps"),
                  document(2, "fox red", kBob),
                  document(3, "red big fox"),
                  document(4, "redder red red", kBob),
                  document(5, ""),
                  document(6, longest)};
  constexpr std::int64_t kFirstOdd = 100;
  for (std::size_t index = 0; index < odd.size(); ++index) {
    update.added.push_back(document(kFirstOdd + index, odd[index]));
  }
  write({update});

  EXPECT_THAT(find_text({{phrase("fox"), phrase("red")}}), has_ids({3, 2, 1}));
  EXPECT_THAT(find_text(having("red fox")), has_ids({1}));
  EXPECT_THAT(find_text(having("red red")), has_ids({4}));
  EXPECT_THAT(find_text(having("jumps fox")), IsEmpty());
  EXPECT_THAT(find_text(having("re")), IsEmpty());
  EXPECT_THAT(find_text(having(longest)), has_ids({6}));

  EXPECT_THAT(find_text({{prefix("re")}}), has_ids({4, 3, 2, 1}));
  EXPECT_THAT(find_text({{prefix("redder")}}), has_ids({4}));
  EXPECT_THAT(find_text({{prefix("東")}}), has_ids({kFirstOdd + 15, kFirstOdd + 14}));
  EXPECT_THAT(find_text({{prefix("a.")}}), has_ids({kFirstOdd + 4}));
  EXPECT_THAT(find_text({{prefix("*")}}), has_ids({kFirstOdd + 2}));

  EXPECT_THAT(find_text({{phrase("red")}, {phrase("fox")}}), has_ids({4}));
  EXPECT_THAT(find_text({{phrase("red")}, {phrase("red fox"), prefix("bi")}}), has_ids({4, 2}));
  EXPECT_THAT(
      find({.account = "a", .query = {.excluded = {phrase("fox")}}, .ids = ids(0, 9), .limit = 9}),
      has_ids({6, 5, 4}));

  EXPECT_THAT(find({.account = "a", .author = kBob, .limit = 9}), has_ids({4, 2}));
  EXPECT_THAT(find({.account = "a", .channels = {channel}, .query = having("fox"), .author = kBob}),
              ElementsAre(hit(channel, 2)));

  for (std::size_t index = 0; index < odd.size(); ++index) {
    EXPECT_THAT(find_text(having(odd[index])), ElementsAre(hit(channel, kFirstOdd + index)));
  }
}

TEST_P(IndexConformance, AppliesUpdatesInOrder) {
  const std::vector<Document> old{document(-2, "old"), document(1, "old"), document(2, "old"),
                                  document(3, "old"),  document(4, "old"), document(5, "old")};
  write({{.channel = "a/c", .added = old}, {.channel = "a/d", .added = {document(2, "other")}}});

  // An edit, and deletions of what is there, of what never was, and of what has only just come.
  write({{.channel = "a/c",
          .deleted = {deletion(1, 10), deletion(-2, 11), deletion(9, 12)},
          .added = {edited(1, 10, "new"), document(13, "old")}},
         {.channel = "a/c", .deleted = {deletion(13, 14)}}});
  EXPECT_THAT(find_text(having("old")), has_ids({5, 4, 3, 2}));
  EXPECT_THAT(find_text(having("new")), has_ids({1}));

  // A scan, which finds one of the three messages in its range.
  write({{.channel = "a/c", .replaced = ids(2, 4), .added = {document(3, "old")}}});
  EXPECT_THAT(find_text(having("old")), has_ids({5, 3}));
  EXPECT_THAT(find_text(having("other")), has_ids({2}));

  // After a restore, a scan brings back older versions, and messages that had been deleted.
  write({{.channel = "a/c", .replaced = IdRange(), .added = old}});
  EXPECT_THAT(find_text(having("old")), has_ids({5, 4, 3, 2, 1, -2}));
  EXPECT_THAT(find_text(having("new")), IsEmpty());

  // A range covers what came before it, whether or not that is committed, and nothing after it.
  apply({{.channel = "a/c", .added = {document(20, "late")}}});
  write({{.channel = "a/c", .added = {document(21, "late")}},
         {.channel = "a/c", .replaced = ids(20, 29), .added = {document(22, "late")}},
         {.channel = "a/c", .replaced = ids(22, 29), .added = {document(23, "late")}},
         {.channel = "a/c", .added = {document(24, "late")}}});
  EXPECT_THAT(find_text(having("late")), has_ids({24, 23}));

  // More ranges, and more documents in one range, than an engine may handle at once.
  std::vector<ChannelUpdate> scans{{.channel = "a/long"}};
  std::vector<ChannelUpdate> purges{{.channel = "a/long", .replaced = IdRange()}};
  for (int index = 0; index < 1100; ++index) {
    scans.front().added.push_back(document(index, "many"));
    scans.push_back({.channel = fmt::format("a/{}", index), .added = {document(1, "many")}});
    purges.push_back({.channel = scans.back().channel, .replaced = ids(0, 1)});
  }
  write(scans);
  EXPECT_EQ(find({.account = "a", .query = having("many"), .limit = 5000}).size(), 2200);
  EXPECT_EQ(must(run(index_->channels("a", "", 5000))).size(), 1103);
  write(purges);
  EXPECT_THAT(find_text(having("many")), IsEmpty());
}

TEST_P(IndexConformance, KeepsCheckpointsAndListsNames) {
  const std::string bytes("\0\xff\n\"x", 5);
  write({{.channel = "a/c", .checkpoint = "first"},
         {.channel = "a/c", .checkpoint = bytes},
         {.channel = "a/é", .checkpoint = "only"},
         {.channel = "a/D", .added = {document(1, "x")}}});
  write({{.channel = "a-b/c", .checkpoint = "other"}});
  write({{.channel = "lobby", .added = {document(1, "x")}}});

  EXPECT_THAT(checkpoints({"a/é", "a/none", "a/c", "a/D"}), ElementsAre("only", "", bytes, ""));
  EXPECT_THAT(checkpoints({}), IsEmpty());
  EXPECT_THAT(find_text({}), ElementsAre(hit("a/D", 1)));

  EXPECT_THAT(must(run(index_->accounts("", 9))), ElementsAre("a", "a-b", "default"));
  EXPECT_THAT(must(run(index_->accounts("a", 1))), ElementsAre("a-b"));
  EXPECT_THAT(must(run(index_->accounts("default", 9))), IsEmpty());
  EXPECT_THAT(must(run(index_->channels("a", "", 9))), ElementsAre("a/D", "a/c", "a/é"));
  EXPECT_THAT(must(run(index_->channels("a", "a/D", 1))), ElementsAre("a/c"));
  EXPECT_THAT(must(run(index_->channels("a", "a/d", 9))), ElementsAre("a/é"));
  EXPECT_THAT(must(run(index_->channels("default", "", 9))), ElementsAre("lobby"));
  EXPECT_THAT(must(run(index_->channels("b", "", 9))), IsEmpty());

  write({{.channel = "a/c", .replaced = IdRange()}, {.channel = "a/é", .checkpoint = ""}});
  EXPECT_THAT(checkpoints({"a/c", "a/é"}), ElementsAre(bytes, ""));

  must(run(index_->expunge({})));
  EXPECT_THAT(must(run(index_->channels("a", "", 9))), ElementsAre("a/D", "a/c"));
}

TEST_P(IndexConformance, ErasesEachKindOfSubject) {
  for (const std::string channel : {"a/c", "a/d", "b/c"}) {
    write({{.channel = channel,
            .added = {document(-1, "x"), document(2, "x", kBob), document(3, "x", kBob),
                      document(4, "x")},
            .checkpoint = "at"}});
  }
  const auto erase = [&](const messages::Subject& subject, std::int64_t cutoff) {
    must(run(index_->erase(subject, Snowflake{cutoff})));
    must(run(index_->commit()));
  };
  const auto left_in = [&](const std::string& channel) {
    return find({.account = channel.substr(0, 1), .channels = {channel}, .limit = 9});
  };

  erase({.user = kBob, .account = "a"}, 2);
  EXPECT_THAT(left_in("a/c"), has_ids({4, 3, -1}));
  EXPECT_THAT(left_in("b/c"), has_ids({4, 3, 2, -1}));

  apply({{.channel = "b/c", .added = {document(5, "x", kBob)}}});
  erase({.user = kBob}, 5);
  EXPECT_THAT(left_in("a/d"), has_ids({4, -1}));
  EXPECT_THAT(left_in("b/c"), has_ids({4, -1}));
  EXPECT_THAT(checkpoints({"a/c", "a/d"}), ElementsAre("at", "at"));

  erase({.channel = "a/c"}, 3);
  EXPECT_THAT(left_in("a/c"), has_ids({4}));
  EXPECT_THAT(left_in("a/d"), has_ids({4, -1}));
  EXPECT_THAT(checkpoints({"a/c", "a/d"}), ElementsAre("", "at"));

  erase({.account = "a"}, 9);
  EXPECT_THAT(find_text({}), IsEmpty());
  EXPECT_THAT(checkpoints({"a/d"}), ElementsAre(""));
  EXPECT_THAT(left_in("b/c"), has_ids({4, -1}));
  EXPECT_THAT(checkpoints({"b/c"}), ElementsAre("at"));

  write({{.channel = "a/c", .added = {document(4, "again")}, .checkpoint = "anew"}});
  EXPECT_THAT(find_text(having("again")), has_ids({4}));
  EXPECT_THAT(checkpoints({"a/c"}), ElementsAre("anew"));
}

TEST_P(IndexConformance, ExpungesWhatWasRemovedFromItsFiles) {
  // They share no start and repeat nothing, so that compression leaves them whole.
  const std::vector<std::string> removed{"d8Kq2Zr5", "e3Vw7Lp1", "p6Hn9Xs4", "u0Tb5Mj8"};
  const std::string kept = "k4Gy1Cf7";

  // So few of the documents go that an engine would see no reason to merge them away.
  ChannelUpdate update{.channel = "a/c"};
  update.added = {document(1, removed[0]), document(2, removed[1]), document(3, removed[2]),
                  document(4, removed[3], kBob), document(5, kept)};
  for (int id = 100; id < 300; ++id) {
    update.added.push_back(document(id, "filler"));
  }
  write({update});

  for (const std::string& term : removed) {
    const bool is_held = site_->files_hold(term);
    if (IsSkipped()) {
      return;
    }
    ASSERT_TRUE(is_held) << term;
  }

  must(run(index_->erase({.user = kBob}, kAfterAll)));
  apply({{.channel = "a/c",
          .replaced = ids(3, 3),
          .deleted = {deletion(1, 400), deletion(2, 401)},
          .added = {edited(2, 401, "new")}}});

  std::stop_source stopped;
  stopped.request_stop();
  EXPECT_THAT(run(index_->expunge(stopped.get_token())), FailsWith(Code::kUnavailable, ""));

  // It must end although documents keep coming and going.
  const IndexId id = must(run(index_->open()));
  std::jthread churn([&](const std::stop_token& stop) {
    for (int next = 1; !stop.stop_requested(); ++next) {
      const std::vector<ChannelUpdate> updates{{.channel = "b/c",
                                                .deleted = {deletion(next - 1, next)},
                                                .added = {document(next, "y")}}};
      EXPECT_TRUE(block_on(loops_->at(0), index_->apply(id, updates)));
      EXPECT_TRUE(block_on(loops_->at(1), index_->commit()));
    }
  });
  must(run(index_->expunge({})));
  churn = {};

  for (const std::string& term : removed) {
    EXPECT_FALSE(site_->files_hold(term)) << term;
  }
  EXPECT_TRUE(site_->files_hold(kept));
  EXPECT_THAT(find({.account = "a", .ids = ids(1, 5), .limit = 9}), has_ids({5, 2}));
}

TEST_P(IndexConformance, SurvivesACrashAndIsReplacedAfterALoss) {
  const auto expect_empty = [&] {
    EXPECT_TRUE(run(index_->erase({.account = "a"}, kAfterAll)));
    EXPECT_TRUE(run(index_->expunge({})));
    EXPECT_THAT(must(run(index_->accounts("", 9))), IsEmpty());
    EXPECT_THAT(must(run(index_->channels("a", "", 9))), IsEmpty());
    EXPECT_THAT(checkpoints({"a/c"}), ElementsAre(""));
    EXPECT_THAT(find_text({}), IsEmpty());
  };
  expect_empty();

  const IndexId first = must(run(index_->open()));
  write({{.channel = "a/c", .added = {document(1, "x")}, .checkpoint = "1"}});
  apply({{.channel = "a/c", .added = {document(2, "x")}, .checkpoint = "2"}});
  restart();

  // Reads need no `open`.
  const IndexQuery everything{.account = "a", .limit = 9};
  EXPECT_EQ(must(run(index_->find(everything))).index, first);
  EXPECT_THAT(find(everything), Contains(hit("a/c", 1)));
  EXPECT_EQ(must(run(index_->open())), first);
  if (const std::string checkpoint = checkpoints({"a/c"}).front(); checkpoint != "1") {
    EXPECT_EQ(checkpoint, "2");
    EXPECT_THAT(find(everything), has_ids({2, 1}));
  }

  index_.reset();
  site_->lose();
  restart();
  EXPECT_NE(must(run(index_->find(everything))).index, first);

  const IndexId second = must(run(index_->open()));
  EXPECT_NE(second, first);
  EXPECT_EQ(must(run(index_->find(everything))).index, second);

  const std::vector<ChannelUpdate> late{{"a/c", {}, {}, {document(3, "x")}, "3"}};
  EXPECT_THAT(run(index_->apply(first, late)), FailsWith(Code::kUnavailable, ""));
  must(run(index_->commit()));
  EXPECT_THAT(find(everything), IsEmpty());
  expect_empty();
}

}  // namespace
}  // namespace levee::search::contract
