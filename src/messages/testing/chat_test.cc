// Threads, reactions, pins and sidebars on each engine, in the cases that chance would seldom find.

#include "messages/spaces.h"
#include "messages/testing/conformance.h"
#include "messages/testing/forwarding_store.h"
#include "messages/testing/listings.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class CallCountingStore final : public ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;

  Task<Result<RowSlice>> read(std::string_view channel, RowQuery query) override {
    ++row_reads;
    return ForwardingStore::read(channel, query);
  }
  Task<Result<std::vector<std::optional<SideRecord>>>> find_side(
      std::span<const SideKey> keys) override {
    ++side_reads;
    return ForwardingStore::find_side(keys);
  }
  Task<Result<SideSlice>> read_side(SideQuery query) override {
    ++side_reads;
    return ForwardingStore::read_side(std::move(query));
  }

  std::atomic<int> row_reads = 0;
  std::atomic<int> side_reads = 0;
};

Row reply_at(MessageId id, MessageId parent) {
  Row row = row_at(id);
  row.message.reply_to = parent;
  return row;
}

Send send_by(std::string author, std::vector<std::string> mentions = {}) {
  return {.message = {.author_id = std::move(author), .mentions = std::move(mentions)}};
}

TEST_P(MessageStoreConformance, ACrowdsReactionsInOneTurnAreOneUpdate) {
  const MessageId id = must(run(service_->write("c", send_by("ann")))).id;
  std::vector<Write> crowd;
  crowd.reserve(600);
  for (int index = 0; index < 600; ++index) {
    crowd.emplace_back(React{id, "up", std::to_string(index % 300)});
  }
  must(run(service_->write("c", std::move(crowd))));

  EXPECT_THAT(must(run(service_->get("c", id))).summary.reactions,
              ElementsAre(Reaction{"up", 300}));
  EXPECT_EQ(must(run(store_->read_changes("c", id, 10))).size(), 1);

  const Feed plain = must(run(service_->changes("c", {.after = Cursor::at(id)}, {})));
  EXPECT_THAT(plain.changes, IsEmpty());
  EXPECT_GT(plain.cursor, id);

  must(run(service_->write("c", Pin{id})));
  const FeedQuery with_updates{.after = Cursor::at(id), .with_updates = true};
  const Feed folded = must(run(service_->changes("c", with_updates, {})));
  ASSERT_EQ(folded.changes.size(), 1);
  EXPECT_TRUE(folded.changes[0].message.summary.is_pinned);
  EXPECT_EQ(folded.changes[0].message.version, id);
}

TEST_P(MessageStoreConformance, AMessageTakesSoManyEmojis) {
  const MessageId id = must(run(service_->write("c", send_by("ann")))).id;
  std::vector<Write> reactions;
  for (std::size_t index = 0; index <= kMaxEmojis; ++index) {
    reactions.emplace_back(React{id, std::to_string(index), "ann"});
  }

  const auto results = must(run(service_->write("c", reactions)));
  EXPECT_TRUE(results[kMaxEmojis - 1]);
  EXPECT_THAT(results.back(), FailsWith(Code::kFailedPrecondition, "50 different emojis"));

  must(run(service_->write("c", React{id, "0", "ann", false})));
  must(run(service_->write("c", reactions.back())));
}

TEST_P(MessageStoreConformance, AChannelTakesSoManyPinsAndAPurgeMakesRoom) {
  ChannelWrites old;
  std::vector<Write> pins;
  for (int index = 0; index <= static_cast<int>(kMaxPins); ++index) {
    old.rows.push_back(row_at(id_ago(1h, index)));
    pins.emplace_back(Pin{id_ago(1h, index)});
  }
  apply(std::move(old));
  EXPECT_THAT(must(run(service_->write("c", pins))).back(),
              FailsWith(Code::kFailedPrecondition, "1000 pins"));

  must(run(service_->write("c", Purge{id_ago(1h, 1)})));
  must(run(service_->write("c", pins.back())));
  const auto listed =
      all_items(400, [&](const ListQuery& part) { return run(service_->pins("c", part)); });
  ASSERT_EQ(listed.size(), kMaxPins);
  EXPECT_EQ(listed.front().id, id_ago(1h, kMaxPins));
}

TEST_P(MessageStoreConformance, AnImportCountsRepliesOnceAndAPurgeTakesThoseBelowTheirParent) {
  const MessageId parent = id_ago(2h);
  std::vector<Import> file;
  for (const Row& row :
       {reply_at(id_ago(3h), parent), row_at(parent), reply_at(id_ago(1h), parent)}) {
    file.push_back({.message = row.message, .has_id = true});
  }
  must(run(service_->import("c", {file[0]})));
  must(run(service_->import("c", file)));
  must(run(service_->import("c", file)));
  EXPECT_EQ(must(run(service_->get("c", parent))).summary, (Summary{2, id_ago(1h)}));
  const FeedQuery updates{.after = Cursor::at(id_ago(1min)), .with_updates = true};
  EXPECT_THAT(must(run(service_->changes("c", updates, {}))).changes, IsEmpty());

  must(run(service_->write("c", Purge{parent})));
  EXPECT_EQ(must(run(service_->get("c", parent))).summary, (Summary{1, id_ago(1h)}));
  must(run(service_->write("c", Delete{{id_ago(1h)}})));
  EXPECT_EQ(must(run(service_->get("c", parent))).summary, Summary());
}

TEST_P(MessageStoreConformance, RepliesFromBeforeAnUpgradeAreCountedOnce) {
  const MessageId parent = id_ago(2h);
  ChannelWrites old{.rows = {row_at(parent)}};
  for (int index = 0; index < 1200; ++index) {
    old.rows.push_back(index % 10 == 0 ? reply_at(id_ago(1h, index), parent)
                                       : row_at(id_ago(1h, index)));
  }
  apply(std::move(old));
  apply({.channel = "d", .rows = {row_at(parent), reply_at(id_ago(1h), parent)}});
  apply({.channel = "*", .side = {uncounted_replies_record()}});

  // Meanwhile the channel is in use.
  must(run(service_->write("c", Delete{{id_ago(1h, 10)}})));
  const MessageId last = must(run(service_->write("c", Send{reply_at({}, parent).message}))).id;

  // This node is stopped when it comes to the channel "d", so another must go on.
  std::stop_source stop;
  const auto stop_at_d = [&](std::string_view channel) {
    return channel != "d" || !stop.request_stop();
  };
  block_on(loops_->at(0), service_->count_old_replies(stop_at_d, stop.get_token()));
  const std::vector<SideKey> uncounted = {uncounted_replies_record().key};
  EXPECT_TRUE(must(run(store_->find_side(uncounted))).front().value().value.has_value());

  const auto owns_all = [](std::string_view /*channel*/) { return true; };
  block_on(loops_->at(0), service_->count_old_replies(owns_all, {}));
  EXPECT_EQ(must(run(service_->get("c", parent))).summary, (Summary{120, last}));
  EXPECT_EQ(must(run(service_->get("d", parent))).summary, (Summary{1, id_ago(1h)}));
  EXPECT_FALSE(must(run(store_->find_side(uncounted))).front().value().value.has_value());

  must(run(service_->write("c", CountReplies{{id_ago(1h, 10), id_ago(1h, 20), last}, last})));
  EXPECT_EQ(must(run(service_->get("c", parent))).summary.reply_count, 120);
}

TEST_P(MessageStoreConformance, ASidebarCapsItsCountsAndFindsMentionsBeyondThem) {
  must(run(service_->write("c", SetMember{"ann"})));
  const auto early =
      must(run(service_->write("c", std::vector<Write>(4, send_by("bob", {"ann"})))));
  must(run(service_->write("c", std::vector<Write>(200, send_by("bob")))));
  must(run(service_->write("c", {send_by("bob", {"ann"}), send_by("ann", {"ann"})})));
  const auto counts = [&] {
    const UserChannel line = must(run(service_->user_channels("ann", "", {}))).items.at(0);
    return std::pair(line.unread, line.mentions);
  };
  EXPECT_EQ(counts(), std::pair(kMaxUnread, 5));

  must(run(service_->write("c", {Purge{early[1]->id}, Delete{{early[3]->id}}})));
  EXPECT_EQ(counts(), std::pair(kMaxUnread, 3));
  must(run(service_->write("c", MarkRead{"ann", early[1]->id})));
  EXPECT_EQ(counts(), std::pair(kMaxUnread, 2));

  must(run(service_->write("c", MarkRead{"ann", kAfterAll})));
  must(run(service_->write("c", send_by("bob"))));
  EXPECT_EQ(counts(), std::pair(1, 0)) << "a marker in the future hides no later message";
}

TEST_P(MessageStoreConformance, ACursorThatNoListGaveIsRefused) {
  const auto refused = FailsWith(Code::kInvalidArgument, "cursor");
  const ListQuery query{.after = "x\n"};
  EXPECT_THAT(run(service_->user_channels("ann", "", query)), refused);
  EXPECT_THAT(run(service_->members("c", query)), refused);
  EXPECT_THAT(run(service_->pins("c", query)), refused);
  EXPECT_THAT(run(service_->read_outbox("c", query)), refused);
}

TEST_P(MessageStoreConformance, SummariesCountTowardsTheSizeOfAPage) {
  SummaryRecord summary;
  for (std::size_t index = 0; index < kMaxEmojis; ++index) {
    summary.emojis.push_back({fmt::format("{:0256}", index), 0, 1});
  }

  // The rows alone fit.
  ChannelWrites writes;
  for (int index = 0; index < 100; ++index) {
    const MessageId id = id_ago(1h, index);
    writes.rows.push_back(row_at(id, std::string(25'000, 'x')));
    writes.side.push_back({summary_key("c", id), id, encode_summary(summary)});
  }
  apply(std::move(writes));

  const Page page = must(run(read_page(*store_, "c", {.limit = 100})));
  const std::size_t each = page.messages.at(0).size_bytes();
  EXPECT_EQ(page.messages.size(), (kMaxReplyBytes + each - 1) / each);
  EXPECT_EQ(page.older, page.messages.back().id);
}

TEST_P(MessageStoreConformance, PlainChannelsAndUnchangedSidebarsCostNoFurtherReads) {
  CallCountingStore store(*store_);
  Service service(store, *loops_, clock_, metrics_, {.read_spacing = 0s});
  const auto call = [&](auto task) { return must(block_on(loops_->at(0), std::move(task))); };

  call(service.policies());
  store.side_reads = 0;

  const MessageId id = call(service.write("c", send_by("bob"))).id;
  call(service.page("c", {}, describe_page));
  call(service.get("c", id));
  EXPECT_EQ(store.side_reads, 0);

  call(service.write("c", SetMember{.user = "ann", .read_id = kBeforeAll}));
  EXPECT_EQ(call(service.user_channels("ann", "", {})).items.at(0).unread, 1);
  call(service.write("c", MarkRead{"ann", id}));

  store.row_reads = 0;
  store.side_reads = 0;
  EXPECT_EQ(call(service.user_channels("ann", "", {})).items.at(0).unread, 0);
  EXPECT_EQ(store.side_reads, 1);
  EXPECT_EQ(store.row_reads, store.is_shared() ? 1 : 0);
  loops_->stop();
}

}  // namespace
}  // namespace levee::messages
