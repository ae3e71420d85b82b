#include "queue/commit/inbox.h"

#include <gmock/gmock.h>

namespace levee::queue {
namespace {

using testing::ElementsAre;

TEST(Inbox, AQuietAccountDoesNotWaitForAnothersBacklog) {
  Inbox<int> inbox(1000);
  for (int step = 0; step < 100; ++step) {
    inbox.push({"flood", 10}, step);
  }
  inbox.push({"quiet", 10}, 100);
  inbox.push({}, 101);

  EXPECT_THAT(inbox.take(30), ElementsAre(0, 1, 100, 101));
  EXPECT_THAT(inbox.take(20), ElementsAre(2, 3));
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
