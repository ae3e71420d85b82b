#include "cluster/claim_table.h"

#include "base/testing/support.h"
#include "cluster/registry.h"

namespace levee::cluster {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr Time kStart = from_unix_ms(1'800'000'000'000);

v1::NodeClaim claim_of(int node_id, Time renewed_at = kStart) {
  v1::NodeClaim claim;
  claim.set_instance(1000 + node_id);
  claim.set_node_id(node_id);
  claim.set_state(v1::NodeClaim::STATE_HELD);
  claim.set_renewed_at(microseconds_of(renewed_at));
  claim.set_folder(fmt::format("folder {}", node_id));
  claim.set_folder_lock(fmt::format("lock {}", node_id));
  return claim;
}

class Claims : public ::testing::Test {
 protected:
  // Gives the claims that have expired, by a read that begins this long after the start.
  std::vector<v1::NodeClaim> read(Duration began, std::vector<v1::NodeClaim> claims,
                                  Duration takes = 0s) {
    const SteadyClock::time_point zero;
    return table_.update({std::move(claims), zero + began, zero + began + takes});
  }

  ClaimTable table_{claim_of(0)};
};

TEST_F(Claims, OneExpiresOnlyByAReadThatBeganALeaseAfterItWasFirstSeen) {
  EXPECT_THAT(read(0s, {claim_of(1)}, 1s), IsEmpty());
  EXPECT_THAT(read(1s + kLease, {claim_of(1)}, 10s), IsEmpty());
  EXPECT_THAT(read(1s + kLease + 1us, {claim_of(1)}), SizeIs(1));
}

TEST_F(Claims, OneThatIsRenewedLastsWhateverItsHoldersClockSays) {
  for (Duration time = 0s; time < 1min; time += kLease) {
    ASSERT_THAT(read(time, {claim_of(1, kStart + time - 24h)}), IsEmpty());
  }
}

TEST_F(Claims, NobodyWaitsForOneThatHadThisFolder) {
  v1::NodeClaim predecessor = claim_of(2);
  predecessor.set_folder_lock(claim_of(0).folder_lock());

  EXPECT_THAT(read(0s, {claim_of(0), claim_of(1), predecessor}), SizeIs(1));
}

TEST_F(Claims, ALiveOneStaysWhenANewStoreLacksIt) {
  read(0s, {claim_of(1023)});
  read(1s, {});

  EXPECT_NE(table_.live_claim_on(1023), nullptr);
  EXPECT_EQ(table_.free_node_ids().front(), 1022);
  EXPECT_EQ(table_.last_node_id_of("folder 1023"), 1023);
}

}  // namespace
}  // namespace levee::cluster
