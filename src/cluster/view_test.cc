#include "cluster/view.h"

#include <map>

#include "base/testing/support.h"

namespace levee::cluster {
namespace {

constexpr int kChannels = 40'000;

View view_of(const std::vector<int>& node_ids) {
  View view;
  for (const int node_id : node_ids) {
    view.members.push_back({.node_id = node_id});
  }
  return view;
}

// How many channels go from each old owner to each new one.
std::map<std::pair<int, int>, int> moves_between(const View& before, const View& after) {
  std::map<std::pair<int, int>, int> moves;
  for (int number = 0; number < kChannels; ++number) {
    const std::string channel = std::to_string(number);
    const std::pair move(before.owner_of(channel)->node_id, after.owner_of(channel)->node_id);
    if (move.first != move.second) {
      ++moves[move];
    }
  }
  return moves;
}

auto about(int from, int to, int channels) {
  using ::testing::Pair;
  return Pair(Pair(from, to),
              ::testing::AllOf(::testing::Gt(channels * 0.95), ::testing::Lt(channels * 1.05)));
}

TEST(ChannelOwnership, EveryNodeAgrees) {
  EXPECT_THAT(moves_between(view_of({0, 1, 2}), view_of({2, 0, 1})), ::testing::IsEmpty());
}

TEST(ChannelOwnership, AFourthNodeTakesAQuarterEvenlyAndNothingElseMoves) {
  constexpr int kShare = kChannels / 4 / 3;
  EXPECT_THAT(
      moves_between(view_of({0, 1, 2}), view_of({0, 1, 2, 3})),
      ::testing::ElementsAre(about(0, 3, kShare), about(1, 3, kShare), about(2, 3, kShare)));
}

TEST(ChannelOwnership, ANodeThatHasLeftGivesItsChannelsEvenlyToTheOthers) {
  constexpr int kShare = kChannels / 3 / 2;
  EXPECT_THAT(moves_between(view_of({0, 1, 2}), view_of({0, 2})),
              ::testing::ElementsAre(about(1, 0, kShare), about(1, 2, kShare)));
}

TEST(ChannelOwnership, ANodeThatIsDownKeepsItsChannelsAndOthersServeTheirReads) {
  View degraded = view_of({0, 1, 2});
  degraded.members[1].problem = "down";
  EXPECT_THAT(moves_between(view_of({0, 1, 2}), degraded), ::testing::IsEmpty());

  const View without = view_of({0, 2});
  for (int number = 0; number < 100; ++number) {
    const std::string channel = std::to_string(number);
    EXPECT_EQ(degraded.reader_of(channel)->node_id, without.owner_of(channel)->node_id);
  }
}

}  // namespace
}  // namespace levee::cluster
