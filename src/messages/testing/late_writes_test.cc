// The change feed on a store whose writes can fail halfway or land late, as a cluster's can.

#include "messages/testing/conformance.h"
#include "messages/testing/forwarding_store.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr int kOwnNode = 1;
constexpr int kCrashedNode = 2;

// A real store that calls itself shared, and drops the writes that it is told to.
class UnreliableStore final : public ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;

  bool is_shared() const override { return true; }

  Task<Result<>> apply(std::span<const ChannelWrites> writes) override {
    if (times_out) {
      co_return fail(Code::kUnknown, "timed out");
    }
    co_return co_await ForwardingStore::apply(writes);
  }

  std::atomic<bool> times_out = false;
};

class ScriptedOwnership final : public ChannelOwnership {
 public:
  bool is_shared() const override { return true; }

  Task<Result<WritePermitPtr>> acquire(std::string_view /*channel*/) override {
    co_return std::make_shared<const WritePermit>(WritePermit{.node_id = kOwnNode});
  }
  Task<Result<bool>> has_owned_since(const WritePermit& /*permit*/,
                                     std::string_view /*channel*/) override {
    co_return !has_lost_channels;
  }
  void abandon(WritePermitPtr /*permit*/) override { ++abandoned; }
  std::vector<InDoubtPeriod> in_doubt_periods_at(Time /*cursor*/) const override {
    return in_doubt_periods;
  }

  std::atomic<bool> has_lost_channels = false;
  std::atomic<int> abandoned = 0;
  std::vector<InDoubtPeriod> in_doubt_periods;
};

// A node on such a store, with a client that follows the channel "c".
class FollowedNode {
 public:
  FollowedNode(LiveStore& real, Loops& loops, Clock& clock, Metrics& metrics)
      : store(real),
        service_(store, loops, clock, metrics, {.ownership = &ownership, .read_spacing = 0s}),
        loop_(loops.at(0)) {}
  FollowedNode(const FollowedNode&) = delete;
  ~FollowedNode() { service_.stop(); }

  WriteResult send(std::string content) {
    return block_on(loop_, service_.write("c", Send{.message = {.content = std::move(content)}}));
  }

  Result<Feed> poll() { return block_on(loop_, service_.changes("c", {Cursor::at(cursor_)}, {})); }

  // Gives the contents that the follower has once it has caught up, oldest first.
  std::vector<std::string> follow() {
    for (Feed feed = must(poll()); !feed.changes.empty(); feed = must(poll())) {
      cursor_ = feed.cursor;
      for (const Change& change : feed.changes) {
        if (change.type == Change::Type::kDeleted) {
          seen_.erase(change.id);
        } else if (change.type == Change::Type::kPurged) {
          seen_.erase(seen_.begin(), seen_.lower_bound(change.id));
        } else {
          seen_[change.message.id] = change.message.content;
        }
      }
    }

    std::vector<std::string> contents;
    contents.reserve(seen_.size());
    for (const auto& [id, content] : seen_) {
      contents.push_back(content);
    }
    return contents;
  }

  UnreliableStore store;
  ScriptedOwnership ownership;

 private:
  Service service_;
  Loop& loop_;
  Version cursor_{};
  std::map<MessageId, std::string> seen_;
};

TEST_P(MessageStoreConformance, NoCursorPassesAWriteWhoseOutcomeIsUnknown) {
  FollowedNode node(*store_, *loops_, clock_, metrics_);

  node.store.times_out = true;
  EXPECT_THAT(node.send("in doubt"), FailsWith(Code::kUnknown, "timed out"));
  EXPECT_THAT(node.send("refused"), FailsWith(Code::kUnavailable, "earlier write"));
  EXPECT_THAT(node.poll(), FailsWith(Code::kUnavailable, "earlier write"));

  node.store.times_out = false;
  EXPECT_EQ(node_of(must(node.send("later")).id), kOwnNode);
  EXPECT_THAT(node.follow(), ElementsAre("in doubt", "later"));
}

TEST_P(MessageStoreConformance, ANodeThatHasLostAChannelWritesNothingToIt) {
  FollowedNode node(*store_, *loops_, clock_, metrics_);
  node.store.times_out = true;
  EXPECT_THAT(node.send("in doubt"), FailsWith(Code::kUnknown, "timed out"));

  node.ownership.has_lost_channels = true;
  node.store.times_out = false;
  EXPECT_THAT(node.send("too late"), FailsWith(Code::kUnavailable, "lost channel"));

  EXPECT_THAT(read_all("c"), IsEmpty());
  EXPECT_EQ(node.ownership.abandoned, 1);
}

TEST_P(MessageStoreConformance, WhatACrashedNodeLeftIsFollowedWheneverItLands) {
  using enum ChangeRecord::Kind;
  const auto drawn = [&](int counter) {
    return id_ago(2s, (kCrashedNode << kCounterBits) + counter);
  };

  const std::vector rows = {row_at(id_ago(1h, 0), "purged"), row_at(id_ago(1h, 1), "deleted"),
                            row_at(id_ago(1h, 2), "old")};
  Row edited = row_at(rows[2].message.id, "edited");
  edited.message.version = drawn(2);
  edited.origin = rows[2].first_fingerprint();

  // The records of its last write have landed, and the rest has not.
  apply({.rows = rows,
         .changes = {{drawn(0), kPurged, rows[1].message.id},
                     {drawn(1), kDeleted, rows[1].message.id},
                     {drawn(2), kEdited, rows[2].message.id}}});
  const ChannelWrites rest{.rows = {rows[1].deleted_at(drawn(1)), edited, row_at(drawn(3), "late")},
                           .purge_before = rows[1].message.id};

  FollowedNode node(*store_, *loops_, clock_, metrics_);
  const Time now = clock_.now();
  node.ownership.in_doubt_periods = {{kCrashedNode, now - 3s, now - 1s, now + 5min}};

  must(node.send("next owner's"));
  EXPECT_THAT(node.follow(), ElementsAre("purged", "deleted", "old", "next owner's"));

  apply(rest);
  clock_.advance(1h);
  EXPECT_THAT(node.follow(), ElementsAre("edited", "late", "next owner's"));
}

}  // namespace
}  // namespace levee::messages
