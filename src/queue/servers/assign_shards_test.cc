#include "queue/servers/assign_shards.h"

#include <gmock/gmock.h>

namespace levee::queue {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(AssignShards, ShardsWithoutAServerGoToTheLeastLoadedButNotToAStandaloneOne) {
  std::vector<ServerEntry> servers{{.shards = {1, 9}}, {.is_standalone = true}, {.shards = {2}}};
  place_shards(servers, {{1, 500}, {2, 0}, {3, 100}, {4, 1000}});

  EXPECT_THAT(servers[0].shards, ElementsAre(1, 3));
  EXPECT_THAT(servers[1].shards, IsEmpty());
  EXPECT_THAT(servers[2].shards, ElementsAre(2, 4));
}

TEST(AssignShards, AShardThatIsTooHeavyToMoveDoesNotKeepTheOtherServersUneven) {
  std::vector<ServerEntry> servers{{.shards = {1}}, {.shards = {2, 3}}, {}};
  even_out_servers(servers, {{1, 2000}, {2, 500}, {3, 500}});

  EXPECT_THAT(servers[0].shards, ElementsAre(1));
  EXPECT_EQ(servers[1].shards.size(), 1);
  EXPECT_EQ(servers[2].shards.size(), 1);
}

TEST(AssignShards, ASmallGapMovesNothing) {
  const std::vector<ServerEntry> before{{.shards = {1, 2}}, {.shards = {3}}};
  std::vector<ServerEntry> servers = before;
  even_out_servers(servers, {{1, 1000}, {2, 50}, {3, 900}});
  EXPECT_EQ(servers, before);
}

TEST(ScheduledShards, AShardIsReadAgainUnlessTheServerHasHadItWithoutABreak) {
  const std::vector<ServerEntry> servers{{.id = 1, .shards = {1}}, {.id = 2, .shards = {2}}};
  const ScheduledShards earlier(Assignment{10, 9, servers}, 2);

  EXPECT_FALSE(ScheduledShards(Assignment{11, 10, servers}, 2).gains(2, earlier));
  EXPECT_TRUE(ScheduledShards(Assignment{12, 11, servers}, 2).gains(2, earlier));
  EXPECT_FALSE(ScheduledShards(Assignment{12, 11, servers}, 2).gains(1, earlier));

  const ScheduledShards unlisted(Assignment{10, 9, {servers[0]}}, 2);
  EXPECT_TRUE(ScheduledShards(Assignment{11, 10, servers}, 2).gains(2, unlisted));
}

TEST(ScheduledShards, AShardThatIsNotListedIsTheFirstServers) {
  const Assignment assignment{
      .servers = {{.id = 1, .is_standalone = true}, {.id = 2}, {.id = 3, .shards = {2}}}};

  for (const ShardId shard : {0, 1, 3, 1000}) {
    EXPECT_TRUE(ScheduledShards(assignment, 1).schedules(shard));
    EXPECT_TRUE(ScheduledShards(assignment, 2).schedules(shard));
    EXPECT_FALSE(ScheduledShards(assignment, 3).schedules(shard));
  }
  EXPECT_FALSE(ScheduledShards(assignment, 2).schedules(2));
  EXPECT_FALSE(ScheduledShards(assignment, 3).is_exclusive());
}

}  // namespace
}  // namespace levee::queue
