#include <set>

#include "live/follower.h"
#include "live/outlet.h"
#include "live/testing/test_ring.h"
#include "messages/testing/conformance.h"

namespace levee::live {
namespace {

using namespace std::chrono_literals;
using messages::SetMember;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;

// The parameter is the number of nodes. In a ring of three, "a" belongs to node 1 and "b" to 2.
class EventStreams : public ::testing::TestWithParam<int> {
 protected:
  TestRing ring_{GetParam()};
  TestClient client_{ring_};
};

INSTANTIATE_TEST_SUITE_P(Nodes, EventStreams, ::testing::Values(1, 3));

TEST_P(EventStreams, ACrowdCostsOneReadAndOneCrossing) {
  std::deque<TestClient> crowd;
  for (int count = 0; count < 50; ++count) {
    crowd.emplace_back(ring_).open(0, {"a", "b"});
  }

  const int reads_before = ring_.store.row_reads;
  ring_.send("a", "news");
  for (TestClient& client : crowd) {
    EXPECT_THAT(client.take(), ElementsAre("sent a news"));
  }
  EXPECT_EQ(ring_.store.row_reads - reads_before, 1);
  EXPECT_EQ(ring_.relayed_changes, GetParam() > 1 ? 1 : 0);
}

TEST_P(EventStreams, AChannelThatHasLostItsListenersIsNotRead) {
  client_.open(0, {"a"});
  client_.close();
  ring_.pass(2s);

  const int reads_before = ring_.store.row_reads;
  ring_.send("a", "unheard");
  ring_.pass(1s);
  EXPECT_EQ(ring_.store.row_reads - reads_before, 0);
}

TEST_P(EventStreams, NoCursorPassesAWriteInFlight) {
  client_.open(0, {"a", "b"});
  ring_.store.delay = [] { return 40s; };
  ring_.start_write("a", messages::Send{.message = {.content = "slow"}});
  ring_.settle();

  ring_.store.delay = [] { return 0s; };
  ring_.start_write("b", messages::Send{.message = {.content = "quick"}});
  ring_.pass(35s);
  EXPECT_THAT(client_.take(), ElementsAre("sent b quick"));
  client_.close();

  ring_.finish_writes();
  client_.open(0, {"a", "b"});
  EXPECT_THAT(client_.take(), Contains("sent a slow"));
}

TEST_P(EventStreams, HeartbeatsCarryTheCursorPastWhatWasSent) {
  client_.open(0, {"a"});
  ring_.send("a", "old");
  ring_.pass(25s);
  EXPECT_THAT(client_.take(), ElementsAre("sent a old"));
  EXPECT_EQ(client_.writes, 4);
  client_.close();

  ring_.send("a", "missed");
  client_.open(GetParam() - 1, {"a"});
  EXPECT_THAT(client_.take(), ElementsAre("sent a missed"));
}

TEST_P(EventStreams, ACatchUpThatIsCutOffDoesNotStartOver) {
  client_.open(0, {"a", "b", "c"});
  client_.close();
  for (int count = 0; count < 30; ++count) {
    ring_.send(std::string(1, "abc"[count % 3]), std::to_string(count));
  }
  ring_.pass(15s);

  std::set<std::string> all;
  for (int attempt = 0; attempt < 10; ++attempt) {
    client_.events_left = 3;
    client_.open(0, {"a", "b", "c"});
    std::ranges::copy(client_.take(), std::inserter(all, all.end()));
  }
  EXPECT_EQ(all.size(), 30);
}

TEST_P(EventStreams, ACursorThatIsTooOldOrInTheFutureGetsAResync) {
  for (const Duration offset : {Duration(-8 * 24h), Duration(1h)}) {
    client_.cursor = messages::first_id_at(ring_.clock.now() + offset);
    client_.open(0, {"a"});
    ring_.send("a", "news");
    EXPECT_THAT(client_.take(), ElementsAre("resync ", "sent a news"));
  }
}

TEST_P(EventStreams, AUserIsToldOfTheMembershipsThatChangedWhileTheyWereAway) {
  for (const char* channel : {"a", "b", "d"}) {
    ring_.write(channel, SetMember{.user = "u"});
  }
  ring_.pass(15s);
  client_.open(0, {}, "u");
  client_.close();

  ring_.write("a", SetMember{.user = "u", .is_on = false});
  ring_.send("a", "not for them");
  ring_.write("b", messages::MarkRead{.user = "u", .id = kAfterAll});
  ring_.write("c", SetMember{.user = "u"});
  ring_.send("c", "welcome");

  client_.open(0, {}, "u");
  EXPECT_THAT(client_.take(), ElementsAre("left a", "read b", "joined c", "sent c welcome"));
}

TEST_P(EventStreams, ARemovedMemberGetsNothingThatFollows) {
  ring_.write("a", SetMember{.user = "u"});
  TestClient by_name(ring_);
  by_name.open(0, {"a"}, "u");
  client_.open(0, {}, "u");

  ring_.send("a", "before");
  ring_.start_write("a", SetMember{.user = "u", .is_on = false});
  ring_.settle();
  ring_.send("a", "after");

  EXPECT_THAT(client_.take(), ElementsAre("sent a before", "left a"));
  EXPECT_THAT(by_name.take(), ElementsAre("sent a before", "left a"));
  EXPECT_TRUE(client_.is_open());
  EXPECT_EQ(by_name.error.value().code, Code::kPermissionDenied);
}

TEST_P(EventStreams, ARemovalWhoseNoticeWasLostStillStopsTheChannel) {
  ring_.write("a", SetMember{.user = "u"});
  client_.open(0, {}, "u");

  ring_.loses_reply = [] { return true; };
  ring_.write("a", SetMember{.user = "u", .is_on = false});
  ring_.send("a", "after");
  ring_.loses_reply = [] { return false; };
  ring_.pass(2s);
  EXPECT_THAT(client_.take(), ElementsAre("left a"));
}

TEST_P(EventStreams, AStreamRefusesAUserWhoIsNoMemberBeforeItWrites) {
  client_.open(0, {"a"});
  client_.close();
  ring_.send("a", "secret");

  client_.writes = 0;
  client_.open(0, {"a"}, "stranger");
  ring_.pass(1s);

  EXPECT_EQ(client_.writes, 0);
  EXPECT_EQ(client_.error.value().code, Code::kPermissionDenied);
}

TEST_P(EventStreams, AResumeThatCannotReadTheMembershipsBeginsBeforeItFails) {
  client_.open(0, {}, "u");
  client_.close();

  for (const int good_reads : {0, 1}) {
    ring_.store.side_read_fails = [left = good_reads]() mutable { return left-- <= 0; };
    client_.writes = 0;
    client_.open(0, {}, "u");
    ring_.pass(1s);

    EXPECT_FALSE(client_.is_open());
    EXPECT_EQ(client_.writes, 1);
    EXPECT_EQ(client_.error.value().code, Code::kUnavailable);
  }
}

TEST_P(EventStreams, WhatWaitsForAListenerGoesOutInOneWrite) {
  client_.open(0, {"a"});
  client_.is_stalled = true;
  for (int count = 0; count < 20; ++count) {
    ring_.send("a", "news");
  }

  client_.writes = 0;
  client_.is_stalled = false;
  ring_.pass(100ms);
  EXPECT_EQ(client_.take().size(), 20);
  EXPECT_EQ(client_.writes, 2);
}

TEST_P(EventStreams, AListenerWhoseBufferOverflowsGetsEachChangeOnceFromTheStore) {
  client_.open(0, {"a"});
  client_.is_stalled = true;
  for (int count = 0; count < 16; ++count) {
    ring_.send("a", std::string(100 << 10, 'x'));
    ring_.settle_large_work();
  }
  EXPECT_EQ(ring_.hub(0).counters().overflows.Value(), 1);

  client_.is_stalled = false;
  ring_.pass(100ms);
  ring_.settle_large_work();
  EXPECT_EQ(client_.take().size(), 16);
}

TEST_P(EventStreams, AMessageThatIsDeletedDuringAStalledWriteIsNotSent) {
  client_.open(0, {"a"});
  client_.is_stalled = true;
  ring_.send("a", "first");
  ring_.send("a", "secret");
  ring_.write("a", messages::Delete{.ids = {ring_.store.history("a").rbegin()->first}});
  ring_.send("a", "last");
  ring_.pass(2s);

  client_.is_stalled = false;
  ring_.pass(100ms);
  EXPECT_THAT(client_.take(), ElementsAre("sent a first", "deleted a", "sent a last"));
}

TEST_P(EventStreams, AListenerThatStopsReadingIsDroppedAndDelaysNoOther) {
  TestClient stalled(ring_);
  stalled.open(0, {"a"});
  stalled.is_stalled = true;
  client_.open(0, {"a"});

  ring_.send("a", "one");
  ring_.send("a", "two");
  EXPECT_THAT(client_.take(), ElementsAre("sent a one", "sent a two"));

  ring_.pass(Outlet::kLongestWrite);
  EXPECT_TRUE(stalled.is_open());
  ring_.pass(Outlet::kLongestWrite / 2 + 1s);
  EXPECT_FALSE(stalled.is_open());
  EXPECT_EQ(ring_.hub(0).counters().drops.Value(), 1);
}

Task<> watch_until_cut_off(Hub& hub, Sink& sink, bool& has_ended) {
  has_ended = !co_await watch_changes(hub, {}, "a", {}, sink);
}

TEST_P(EventStreams, AWatchThatStopsReadingIsDropped) {
  bool has_ended = false;
  client_.is_stalled = true;
  ring_.spawn(watch_until_cut_off(ring_.hub(0), client_, has_ended));

  ring_.pass(Outlet::kLongestWrite);
  EXPECT_FALSE(has_ended);
  ring_.pass(Outlet::kLongestWrite / 2 + 1s);
  EXPECT_TRUE(has_ended);
  EXPECT_EQ(ring_.hub(0).counters().drops.Value(), 1);
}

TEST(EventStreamsInARing, AnOpenStreamGetsEachChangeOnceThroughChangesOfOwner) {
  TestRing ring(3);
  ring.skews = {0s, 1h, -1h};
  TestClient client(ring);
  client.open(0, {"a"});

  for (int count = 0; count < 6; ++count) {
    ring.rotate_owners();
    ring.send("a", std::to_string(count));
    ring.pass(1s);
    EXPECT_THAT(client.take(), ElementsAre(fmt::format("sent a {}", count)));
  }
}

TEST(EventStreamsInARing, ANewMemberHearsFromAnOwnerWhoseClockIsBehind) {
  TestRing ring(2);
  ring.skews[ring.owner_of("a")] = 5s;
  TestClient client(ring);
  client.open(0, {}, "u");
  ring.write("a", SetMember{.user = "u"});

  ring.rotate_owners();
  ring.send("a", "welcome");
  ring.pass(1s);
  EXPECT_THAT(client.take(), ElementsAre("joined a", "sent a welcome"));
}

TEST(EventStreamsInARing, AWriteThatLandsLateReachesOpenAndResumedStreams) {
  constexpr int kCrashedNode = 7;
  TestRing ring(2);
  TestClient open(ring);
  TestClient resumed(ring);
  open.open(0, {"a"});
  resumed.open(0, {"b"});

  const Time crash = ring.clock.now();
  ring.pass(4s);
  ring.in_doubt_periods = {{kCrashedNode, crash - 1s, crash + 1s, crash + 1min}};
  ring.send("a", "next owner's");
  ring.send("b", "next owner's");
  ring.pass(40s);
  resumed.close();
  EXPECT_THAT(open.take(), Not(Contains("sent a late")));

  const Version id{number(messages::first_id_at(crash)) | (kCrashedNode << messages::kCounterBits)};
  ring.store.put({.channel = "a", .rows = {messages::row_at(id, "late")}});
  ring.store.put({.channel = "b", .rows = {messages::row_at(id, "late")}});
  ring.pass(40s);
  EXPECT_THAT(open.take(), ElementsAre("sent a late"));

  resumed.open(1, {"b"});
  ring.pass(1s);
  EXPECT_THAT(resumed.take(), Contains("sent b late"));
}

TEST(EventStreamsOnOneNode, ARestartWithAClockThatIsBehindLosesNothing) {
  TestRing ring(1);
  ring.send("b", "earlier");
  TestClient client(ring);
  client.open(0, {"a"});
  ring.pass(1min);
  client.close();
  EXPECT_THAT(client.take(), IsEmpty());

  ring.skews[0] = -1h;
  ring.restart(0);
  ring.send("a", "missed");
  client.open(0, {"a"});
  EXPECT_THAT(client.take(), ElementsAre("sent a missed"));
}

}  // namespace
}  // namespace levee::live
