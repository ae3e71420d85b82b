#include "api/admission/tenant_quota.h"

#include <gmock/gmock.h>

namespace levee::api {
namespace {

TEST(TenantQuota, FloodingTenantsEndUpEqualAndLeaveRoomForANewOne) {
  TenantQuota quota(90, /*small=*/1);
  std::map<std::string, std::list<TenantQuota::Reservation>> held;
  const auto reserve = [&](const std::string& tenant) {
    std::optional<TenantQuota::Reservation> reservation = quota.reserve(tenant, 1);
    if (reservation) {
      held[tenant].push_back(std::move(*reservation));
    }
    return reservation.has_value();
  };

  while (reserve("first")) {
  }
  EXPECT_EQ(held["first"].size(), 45);

  for (int round = 0; round < 100; ++round) {
    held["first"].pop_front();
    reserve("second");
    reserve("first");
  }
  EXPECT_NEAR(held["first"].size(), 30, 1);
  EXPECT_NEAR(held["second"].size(), 30, 1);
  EXPECT_TRUE(reserve("quiet"));
}

TEST(TenantQuota, LargeRequestsOfManyTenantsLeaveRoomForSmallOnes) {
  TenantQuota quota(80, /*small=*/1);
  std::list<TenantQuota::Reservation> held;
  while (auto reservation = quota.reserve(std::to_string(held.size()), 10)) {
    held.push_back(std::move(*reservation));
  }

  EXPECT_EQ(held.size(), 7);
  EXPECT_TRUE(quota.reserve("quiet", 1));
}

}  // namespace
}  // namespace levee::api
