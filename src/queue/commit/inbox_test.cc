#include "queue/commit/inbox.h"

#include <gmock/gmock.h>

namespace levee::queue {
namespace {

using testing::ElementsAre;

constexpr std::size_t kQuantum = Inbox<int>::kQuantumBytes;

TEST(Inbox, AQuietAccountDoesNotWaitForAnothersBacklog) {
  Inbox<int> inbox(1000);
  for (int step = 0; step < 100; ++step) {
    inbox.push({"flood", kQuantum}, step);
  }
  inbox.push({"quiet", kQuantum}, 100);
  inbox.push({}, 101);

  EXPECT_THAT(inbox.take(3 * kQuantum), ElementsAre(0, 1, 100, 101));
  EXPECT_THAT(inbox.take(2 * kQuantum), ElementsAre(2, 3));
}

TEST(Inbox, AccountsGetEqualBytesAndNotEqualSteps) {
  Inbox<int> inbox(1000);
  inbox.push({"large", 4 * kQuantum}, 0);
  inbox.push({"large", 4 * kQuantum}, 1);
  for (int step = 2; step < 5; ++step) {
    inbox.push({"small", kQuantum}, step);
  }
  inbox.push({}, 5);

  EXPECT_THAT(inbox.take(7 * kQuantum), ElementsAre(0, 2, 3, 4, 5));
}

TEST(Inbox, WhatFitsOneRoundKeepsItsOrder) {
  Inbox<int> inbox(1000);
  inbox.push({"b", 1}, 0);
  inbox.push({"b", 1}, 1);
  inbox.push({}, 2);
  inbox.push({"a", 1}, 3);

  EXPECT_THAT(inbox.take(100), ElementsAre(0, 1, 2, 3));
  EXPECT_TRUE(inbox.empty());
}

TEST(Inbox, AFloodGetsHalfOfTheRoom) {
  Inbox<int> inbox(100);
  int accepted = 0;
  while (inbox.has_room_for("flood")) {
    inbox.push({"flood", 1}, accepted++);
  }

  EXPECT_EQ(accepted, 50);
  EXPECT_TRUE(inbox.has_room_for("quiet"));
}

}  // namespace
}  // namespace levee::queue
