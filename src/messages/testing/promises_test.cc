// The promises that the service makes, on each engine, in the cases that chance would seldom find.

#include "messages/testing/conformance.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;
using enum ImportOutcome;
using ::testing::Each;
using ::testing::ElementsAre;

MATCHER_P(Gives, value, "") {
  return arg.has_value() && *arg == value;
}

MATCHER_P(EndsAs, outcome, "") {
  return arg.has_value() && arg->outcome == outcome;
}

Send send_of(std::string content, std::optional<std::string> nonce = std::nullopt) {
  return {.message = {.author_id = "u1", .content = std::move(content)}, .nonce = std::move(nonce)};
}

Import line_at(Time time, std::string content) {
  return {.message = row_at(first_id_at(time), std::move(content)).message};
}

Import line_with_id(const Message& message) {
  return {.message = message, .has_id = true};
}

TEST_P(MessageStoreConformance, IdsRiseAcrossARestartWithTheClockSteppedBack) {
  const Message first = must(run(service_->write("c", send_of("first"))));
  const Message edited = must(run(service_->write("c", Edit{.id = first.id, .content = "edited"})));

  clock_.step(-1h);
  restart();

  EXPECT_GT(must(run(service_->write("c", send_of("second")))).id, edited.version);
}

TEST_P(MessageStoreConformance, ASendRightAfterAnImportGoesAboveIt) {
  must(run(service_->write("c", send_of("first"))));
  const Message imported = row_at(last_id_at(clock_.now())).message;
  EXPECT_THAT(must(run(service_->import("c", {line_with_id(imported)}))), Each(EndsAs(kAdded)));

  EXPECT_GT(must(run(service_->write("c", send_of("second")))).id, imported.id);
}

TEST_P(MessageStoreConformance, TheRecordsOfAnImportDontMoveAFollowersCursor) {
  Version cursor = id_ago(4h);
  const auto follow = [&] {
    Feed feed = must(run(service_->changes("c", {.after = Cursor::at(cursor), .limit = 1}, {})));
    cursor = feed.cursor;
    return feed;
  };

  for (const MessageId id : {id_ago(3h), id_ago(2h), id_ago(1h)}) {
    must(run(service_->import("c", {line_with_id(row_at(id).message)})));
    EXPECT_EQ(follow().changes.at(0).message.id, id);

    const Feed rest = follow();
    EXPECT_TRUE(rest.caught_up && rest.changes.empty() && rest.imports.empty());
    EXPECT_EQ(cursor, id);
  }
}

TEST_P(MessageStoreConformance, AnImportRecordsTheRangeOfWhatItAdds) {
  const Version before = must(run(service_->changes("c", {}, {}))).cursor;
  std::vector<Import> file;
  for (const MessageId id : {id_ago(100h), MessageId{-5}, id_ago(200h)}) {
    file.push_back(line_with_id(row_at(id).message));
  }
  must(run(service_->import("c", file)));
  must(run(service_->import("c", file)));
  restart();

  const FeedQuery query{.after = Cursor::at(before), .with_imports = true};
  const Feed feed = must(run(service_->changes("c", query, {})));
  ASSERT_EQ(feed.imports.size(), 2);
  EXPECT_EQ(feed.imports[0].id, MessageId{-5});
  EXPECT_EQ(feed.imports[1].id, id_ago(100h));
  EXPECT_EQ(feed.cursor, feed.imports[1].version);
}

TEST_P(MessageStoreConformance, FindGivesOnlyTheMessagesThatStillExist) {
  std::vector<MessageId> ids;
  for (const char* content : {"purged", "deleted", "kept"}) {
    ids.push_back(must(run(service_->write("c", send_of(content)))).id);
  }
  must(run(service_->write("c", {Purge{ids[1]}, Delete{{ids[1]}}, Pin{ids[2]}})));

  const Message kept = must(run(service_->get("c", ids[2])));
  EXPECT_TRUE(kept.summary.is_pinned);
  const std::vector<std::optional<Message>> expected = {std::nullopt, std::nullopt, kept};
  EXPECT_EQ(must(run(service_->find("c", ids))), expected);
}

TEST_P(MessageStoreConformance, ConcurrentRepeatsOfANonceGiveOneMessage) {
  std::vector<Task<WriteResult>> sends;
  sends.reserve(50);
  for (int index = 0; index < 50; ++index) {
    sends.push_back(service_->write("c", send_of("hello", "nonce")));
  }

  const std::vector<WriteResult> results = run(run_all(std::move(sends)));
  EXPECT_THAT(results, Each(Gives(must(results.front()))));
  EXPECT_EQ(read_all("c").size(), 1);
}

TEST_P(MessageStoreConformance, ARepeatFinishesASendOfWhichOnlyTheNonceLanded) {
  apply({.nonces = {{{"u1", "nonce"}, id_ago(1s)}}});
  const Message later = must(run(service_->write("c", send_of("later"))));

  EXPECT_EQ(must(run(service_->write("c", send_of("hello", "nonce")))).id, id_ago(1s));
  EXPECT_THAT(read_all("c"), ElementsAre(Row{.message = later}, row_at(id_ago(1s))));

  const Feed feed = must(run(service_->changes("c", {.after = Cursor::at(later.id)}, {})));
  ASSERT_EQ(feed.changes.size(), 1) << "a cursor that has passed the ID still gets the message";
  EXPECT_EQ(feed.changes[0].type, Change::Type::kSent);
  EXPECT_EQ(feed.changes[0].message, row_at(id_ago(1s)).message);
}

TEST_P(MessageStoreConformance, ANonceThatIsReusedForAnotherMessageIsRefused) {
  const Message first = must(run(service_->write("c", send_of("hello", "nonce"))));
  const Message edited = must(run(service_->write("c", Edit{.id = first.id, .content = "other"})));

  std::vector<Send> others(3, send_of("hello", "nonce"));
  others[0].message.content = "other";
  others[1].message.metadata = "{}";
  others[2].message.reply_to = first.id;
  for (const Send& other : others) {
    EXPECT_THAT(run(service_->write("c", other)), FailsWith(Code::kFailedPrecondition, "nonce"));
  }
  EXPECT_THAT(run(service_->write("c", send_of("hello", "nonce"))), Gives(edited));
  EXPECT_EQ(read_all("c").size(), 1);

  const auto together = must(run(service_->write("d", {send_of("a", "n"), send_of("b", "n")})));
  EXPECT_THAT(together.at(1), FailsWith(Code::kFailedPrecondition, "nonce"));
}

TEST_P(MessageStoreConformance, ANonceLastsExactlyItsRetention) {
  const Message first = must(run(service_->write("c", send_of("hello", "nonce"))));

  clock_.advance(kNonceRetention - 1ms);
  EXPECT_THAT(run(service_->write("c", send_of("hello", "nonce"))), Gives(first));

  clock_.advance(1ms);
  const Message second = must(run(service_->write("c", send_of("another", "nonce"))));
  EXPECT_GT(second.id, first.id);

  restart();
  EXPECT_THAT(run(service_->write("c", send_of("another", "nonce"))), Gives(second));
}

TEST_P(MessageStoreConformance, ADeleteWinsOverAnEditFromAnotherNode) {
  Service other(*store_, *loops_, clock_, metrics_, {.node_id = 1});

  for (int round = 0; round < 30; ++round) {
    const MessageId id = must(run(service_->write("c", send_of("hello")))).id;

    std::vector<Task<WriteResult>> race;
    race.push_back(service_->write("c", Delete{{id}}));
    race.push_back(other.write("c", Edit{.id = id, .content = "edited"}));
    must(run(run_all(std::move(race))).front());

    ASSERT_THAT(run(other.get("c", id)), FailsWith(Code::kNotFound, "no message"));
  }
  loops_->stop();
}

TEST_P(MessageStoreConformance, CursorsLeadThroughALongRunOfDeletedRows) {
  constexpr int kMarkers = 200'000;
  constexpr int kTogether = 10'000;

  const Row survivor = row_at(id_ago(2h));
  apply({.rows = {survivor}});
  for (int start = 0; start < kMarkers; start += kTogether) {
    ChannelWrites markers;
    for (int index = start; index < start + kTogether; ++index) {
      markers.rows.push_back(row_at(id_ago(1h, index)).deleted_at(id_ago(1s, index)));
    }
    apply(std::move(markers));
  }

  std::vector<Message> found;
  for (std::optional<MessageId> older = kAfterAll; older;) {
    const PageQuery query{.anchor = PageQuery::Anchor::kBefore, .cursor = Cursor::at(*older)};
    const Page page = must(run(read_page(*store_, "c", query)));
    found.insert(found.end(), page.messages.begin(), page.messages.end());
    older = page.older;
  }
  EXPECT_THAT(found, ElementsAre(survivor.message));
}

TEST_P(MessageStoreConformance, AnImportKeepsIdenticalLinesAndNeverDuplicatesOrUndeletes) {
  const Time time = clock_.now() - std::chrono::years(20);
  const std::vector<Import> file = {line_at(time, "hi"), line_at(time, "edit me"),
                                    line_at(time, "hi"), line_at(time, "delete me")};
  EXPECT_THAT(must(run(service_->import("c", file))), Each(EndsAs(kAdded)));

  const std::vector<Row> rows = read_all("c", {.order = Order::kOldestFirst});
  must(run(service_->write("c", Edit{.id = rows.at(1).message.id, .content = "edited"})));
  must(run(service_->write("c", Delete{{rows.at(3).message.id}})));

  std::vector<Import> overlapping = {line_at(time, "new")};
  overlapping.insert(overlapping.end(), file.begin(), file.end());
  overlapping.push_back(line_at(time, "hi"));

  EXPECT_THAT(must(run(service_->import("c", overlapping))),
              ElementsAre(EndsAs(kAdded), EndsAs(kAlreadyThere), EndsAs(kAlreadyThere),
                          EndsAs(kAlreadyThere), EndsAs(kDeleted), EndsAs(kAdded)));

  std::vector<std::string> contents;
  for (const Row& row : read_all("c", {.order = Order::kOldestFirst})) {
    contents.push_back(row.message.content);
  }
  EXPECT_THAT(contents, ElementsAre("hi", "edited", "hi", "new", "hi"));
}

TEST_P(MessageStoreConformance, ADryRunGivesTheIdsThatTheImportWillAndWritesNothing) {
  const Time time = clock_.now() - 1h;
  must(run(service_->import("c", {line_at(time, "there")})));

  std::vector<Import> file = {line_at(time, "new"), line_at(time, "there")};
  file[0].dry_run = true;
  const std::vector<ImportResult> predicted = must(run(service_->import("c", file)));
  EXPECT_THAT(predicted, ElementsAre(EndsAs(kAdded), EndsAs(kAlreadyThere)));
  EXPECT_EQ(read_all("c").size(), 1);

  file[0].dry_run = false;
  must(run(service_->import("c", file)));
  const std::vector<Row> rows = read_all("c");
  EXPECT_EQ(must(predicted.at(0)).id, rows.at(0).message.id);
  EXPECT_EQ(must(predicted.at(1)).id, rows.at(1).message.id);
}

TEST_P(MessageStoreConformance, AnImportReplacesNothing) {
  const Row kept = row_at(id_ago(1h));
  const Row fresh = row_at(id_ago(1h, 1));
  apply({.rows = {kept}, .purge_before = id_ago(2h)});

  const std::vector<Import> file = {
      line_with_id(kept.message),
      line_with_id(row_at(id_ago(1h), "different").message),
      line_with_id(fresh.message),
      line_with_id(row_at(id_ago(1h, 1), "different").message),
      line_with_id(row_at(id_ago(3h)).message),
      line_at(clock_.now() + 1min, "too soon"),
  };
  const auto clash = FailsWith(Code::kFailedPrecondition, "different message");
  EXPECT_THAT(must(run(service_->import("c", file))),
              ElementsAre(EndsAs(kAlreadyThere), clash, EndsAs(kAdded), clash, EndsAs(kDeleted),
                          FailsWith(Code::kInvalidArgument, "future")));
  EXPECT_THAT(read_all("c"), ElementsAre(fresh, kept));
}

}  // namespace
}  // namespace levee::messages
