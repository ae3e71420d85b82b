// A channel's owner crashes in the middle of a write, on a store that writes records one by one, as
// a cluster does. The next owner must leave every count equal to its list.

#include <random>

#include "messages/redo.h"
#include "messages/testing/conformance.h"
#include "messages/testing/forwarding_store.h"
#include "messages/testing/listings.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;

// Passes on a number of writes, then a random part of the next, and then none.
class CrashingStore final : public ForwardingStore {
 public:
  CrashingStore(LiveStore& store, int whole_writes, std::uint32_t seed)
      : ForwardingStore(store), whole_writes_(whole_writes), random_(seed) {}

  bool is_shared() const override { return true; }

  Task<Result<>> apply(std::span<const ChannelWrites> writes) override {
    const int left = whole_writes_--;
    if (left > 0) {
      co_return co_await ForwardingStore::apply(writes);
    }

    if (left == 0) {
      interrupted = writes.front();
      const ChannelWrites part = part_of(interrupted);
      if (!part.empty()) {
        LEVEE_CO_TRY(co_await ForwardingStore::apply({&part, 1}));
      }
    }
    co_return fail(Code::kUnknown, "crashed");
  }

  ChannelWrites interrupted;

 private:
  // Side records are written only after all rows.
  ChannelWrites part_of(ChannelWrites writes) {
    const auto is_lost = [&](const auto& /*record*/) { return random_() % 2 == 0; };
    std::erase_if(writes.nonces, is_lost);
    std::erase_if(writes.side, is_lost);
    if (std::erase_if(writes.rows, is_lost) > 0) {
      writes.side.clear();
    }
    return writes;
  }

  std::atomic<int> whole_writes_;
  std::mt19937 random_;
};

class SoleOwnership final : public ChannelOwnership {
 public:
  explicit SoleOwnership(int node_id) : node_id_(node_id) {}

  bool is_shared() const override { return true; }

  Task<Result<WritePermitPtr>> acquire(std::string_view /*channel*/) override {
    co_return std::make_shared<const WritePermit>(WritePermit{.node_id = node_id_});
  }
  Task<Result<bool>> has_owned_since(const WritePermit& /*permit*/,
                                     std::string_view /*channel*/) override {
    co_return true;
  }
  void abandon(WritePermitPtr /*permit*/) override {}
  std::vector<InDoubtPeriod> in_doubt_periods_at(Time /*cursor*/) const override { return {}; }

 private:
  const int node_id_;
};

// A node that owns every channel for as long as it exists.
struct MortalNode {
  static constexpr int kNeverCrashes = 1'000'000;

  struct Options {
    int node_id = 0;
    int whole_writes = kNeverCrashes;
    std::uint32_t seed = 0;
  };

  MortalNode(LiveStore& real, Loops& loops, Clock& clock, Options options)
      : store(real, options.whole_writes, options.seed),
        ownership(options.node_id),
        service(store, loops, clock, metrics, {.ownership = &ownership, .read_spacing = 0s}),
        loop(loops.at(0)) {}
  MortalNode(const MortalNode&) = delete;
  ~MortalNode() { service.stop(); }

  template <class T>
  T run(Task<T> task) {
    return block_on(loop, std::move(task));
  }

  CrashingStore store;
  SoleOwnership ownership;
  Metrics metrics;
  Service service;
  Loop& loop;
};

// A pinned parent with one reply and one reaction, and the member "leaver".
struct CrashScene {
  CrashScene(MortalNode& node, std::string name) : channel(std::move(name)) {
    const auto write = [&](Write one) {
      return must(node.run(node.service.write(channel, std::move(one)))).id;
    };
    parent = write(Send{.message = {.author_id = "ann"}});
    old_reply = write(Send{.message = {.author_id = "ann", .reply_to = parent}});
    must(node.run(node.service.write(
        channel, {React{parent, "up", "ann"}, Pin{old_reply}, SetMember{"leaver"}})));
  }

  // One turn that changes every kind of record.
  std::vector<Write> writes() const {
    const Message reply{.author_id = "bob", .reply_to = parent, .mentions = {"joiner"}};
    return {
        SetMember{"joiner"},
        SetMember{.user = "leaver", .is_on = false},
        Send{reply, "n1", "notify"},
        Send{reply, "n2"},
        Delete{{old_reply}, "audit"},
        React{parent, "up", "bob"},
        Pin{parent},
    };
  }

  // Returns whether the writes have happened. It is a failure if only some have.
  bool has_happened(MortalNode& node) const {
    Service& service = node.service;
    const auto list = [&](auto method) {
      return all_items(
          100, [&](const ListQuery& query) { return node.run((service.*method)(channel, query)); });
    };

    const Summary summary = must(node.run(service.get(channel, parent))).summary;
    const bool happened = summary.is_pinned;
    const std::vector<Message> thread =
        must(node.run(read_page(node.store, channel, {.thread = parent}))).messages;
    EXPECT_EQ(summary.reply_count, happened ? 2 : 1);
    EXPECT_EQ(std::ssize(thread), summary.reply_count);
    EXPECT_EQ(thread.at(0).id, summary.last_reply_id);
    EXPECT_EQ(must(node.run(read_page(node.store, channel, {}))).messages.size(),
              thread.size() + 1);

    const auto reactors = must(node.run(service.reactors(channel, parent, "up", {}))).items;
    EXPECT_EQ(reactors.size(), happened ? 2 : 1);
    EXPECT_EQ(summary.reactions.at(0).count, std::ssize(reactors));

    EXPECT_THAT(list(&Service::pins), ::testing::ElementsAre(::testing::Field(
                                          &Message::id, happened ? parent : old_reply)));
    EXPECT_THAT(list(&Service::members), ::testing::ElementsAre(::testing::Field(
                                             &Member::user, happened ? "joiner" : "leaver")));
    EXPECT_EQ(list(&Service::read_outbox).size(), happened ? 2 : 0);
    EXPECT_EQ(node.run(service.write(channel, MarkRead{"leaver", parent})).has_value(), !happened);
    return happened;
  }

  std::string channel;
  MessageId parent{};
  MessageId old_reply{};
};

TEST_P(MessageStoreConformance, AWriteIsWholeOrAbsentWhereverItsOwnerCrashes) {
  constexpr int kSteps = 4;
  constexpr int kRounds = 6 * kSteps;
  std::mt19937 random(7);
  const auto next_node = [&](MortalNode::Options options) {
    clock_.advance(1s);
    options.seed = random();
    return std::make_unique<MortalNode>(*store_, *loops_, clock_, options);
  };

  for (int round = 0; round < kRounds && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const int crash_step = round % kSteps;
    const CrashScene scene(*next_node({.node_id = 1}), fmt::format("c{}", round));

    auto node = next_node({.node_id = 2, .whole_writes = crash_step});
    EXPECT_THAT(node->run(node->service.write(scene.channel, scene.writes())),
                FailsWith(Code::kUnknown, "crashed"));
    node->service.stop();
    const ChannelWrites late = node->store.interrupted;

    // The next owner crashes too, perhaps while it recovers.
    node = next_node({.node_id = 3, .whole_writes = static_cast<int>(random() % 2)});
    EXPECT_FALSE(node->run(node->service.finish(scene.channel)));
    node->service.stop();

    node = next_node({.node_id = 4});
    const auto unfinished = must(node->run(node->service.unfinished_channels({}))).items;
    if (std::ranges::count(unfinished, scene.channel) > 0) {
      must(node->run(node->service.finish(scene.channel)));
    }
    const bool has_happened = scene.has_happened(*node);
    EXPECT_TRUE(crash_step == 1 || has_happened == (crash_step > 1));

    // The interrupted step lands after all, and then the client repeats its request.
    apply(late);
    must(node->run(node->service.finish(scene.channel)));
    EXPECT_EQ(scene.has_happened(*node), has_happened);
    for (const WriteResult& result :
         must(node->run(node->service.write(scene.channel, scene.writes())))) {
      must(result);
    }
    EXPECT_TRUE(scene.has_happened(*node));
  }
}

TEST_P(MessageStoreConformance, TheNextWriteCompletesAHalfMadeOneAndFollowersAreTold) {
  MortalNode first(*store_, *loops_, clock_, {.node_id = 1, .whole_writes = 3});
  const MessageId id = must(first.run(first.service.write("c", Send{}))).id;
  EXPECT_FALSE(first.run(first.service.write("c", React{id, "up", "ann"})));
  first.service.stop();

  clock_.advance(1s);
  MortalNode second(*store_, *loops_, clock_, {.node_id = 2});
  const Version cursor = must(second.run(second.service.changes("c", {}, {}))).cursor;
  must(second.run(second.service.write("c", SetMetadata{"{}"})));

  const FeedQuery query{.after = Cursor::at(cursor), .with_updates = true};
  const Feed feed = must(second.run(second.service.changes("c", query, {})));
  ASSERT_EQ(feed.changes.size(), 1);
  EXPECT_EQ(feed.changes[0].type, Change::Type::kUpdated);
  EXPECT_THAT(feed.changes[0].message.summary.reactions, ::testing::ElementsAre(Reaction{"up", 1}));
}

// The fixture's service has no permits, as after a migration to an embedded store.
TEST_P(MessageStoreConformance, AWriteWithoutAPermitCompletesAHalfMadeOneFirst) {
  MortalNode first(*store_, *loops_, clock_, {.node_id = 1, .whole_writes = 3});
  const MessageId id = must(first.run(first.service.write("c", Send{}))).id;
  EXPECT_FALSE(first.run(first.service.write("c", React{id, "up", "ann"})));
  first.service.stop();

  clock_.advance(1s);
  must(run(service_->write("c", React{id, "up", "bob"})));
  must(run(service_->finish("c")));
  EXPECT_THAT(must(run(service_->get("c", id))).summary.reactions,
              ::testing::ElementsAre(Reaction{"up", 2}));
}

TEST_P(MessageStoreConformance, AWriteTooLargeForARedoRecordIsRefusedAlone) {
  MortalNode node(*store_, *loops_, clock_, {.node_id = 1});
  std::vector<Write> writes;
  writes.emplace_back(Send{.message = {.author_id = "ann", .content = "small"}});
  writes.emplace_back(Send{.jobs = std::string(kMaxRedoBytes, 'x')});

  const auto results = must(node.run(node.service.write("c", std::move(writes))));
  ASSERT_EQ(results.size(), 2);
  EXPECT_TRUE(results[0]);
  EXPECT_THAT(results[1], FailsWith(Code::kFailedPrecondition, "can change together"));

  const std::vector<Row> rows = read_all("c");
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].message.content, "small");
}

// Sends a message with jobs during the first read of an outbox, which needs a turn.
class InterruptingStore final : public ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;

  Task<Result<SideSlice>> read_side(SideQuery query) override {
    if (Service* const sender = std::exchange(service, nullptr)) {
      const Write send = Send{.jobs = "notify"};
      LEVEE_CO_TRY(co_await sender->write("c", send));
    }
    co_return co_await ForwardingStore::read_side(std::move(query));
  }

  Service* service = nullptr;
};

TEST_P(MessageStoreConformance, AChannelTakesWritesWhileASweepPassesItsSettledEntries) {
  InterruptingStore store(*store_);
  MortalNode node(store, *loops_, clock_, {.node_id = 1});
  store.service = &node.service;

  EXPECT_TRUE(must(node.run(node.service.finish("c"))));
  EXPECT_EQ(must(node.run(node.service.read_outbox("c", {}))).items.size(), 1);
}

// Every read stops among deleted rows, at the same one.
class EndlesslyDeletedStore final : public ForwardingStore {
 public:
  static constexpr MessageId kStop{1000};

  using ForwardingStore::ForwardingStore;

  Task<Result<RowSlice>> read(std::string_view /*channel*/, RowQuery /*query*/) override {
    co_return RowSlice{.stopped_at = kStop};
  }
};

TEST_P(MessageStoreConformance, ANewMembersTurnDoesNotWalkPastAllDeletedRows) {
  EndlesslyDeletedStore store(*store_);
  MortalNode node(store, *loops_, clock_, {.node_id = 1});

  EXPECT_EQ(must(node.run(node.service.write("c", SetMember{"ann"}))).id,
            EndlesslyDeletedStore::kStop);
}

}  // namespace
}  // namespace levee::messages
