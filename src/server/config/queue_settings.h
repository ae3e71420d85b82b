#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/flag.h"
#include "base/result.h"
#include "stores/url.h"

namespace levee::queue {
struct Options;
}

namespace levee::server {

struct QueueSettings {
  Flags flags();

  // Only for the tiers that were given a URL.
  Result<stores::TierUrls> urls() const { return stores::parse_tier_urls(tiers); }
  Result<queue::Options> options() const;

  std::vector<std::string> tiers;  // Each is TIER=URL.
  std::int64_t shard_accounts = 20'000;
  std::string rebalance = "on";
  std::int64_t rebalance_interval_ms = 10'000;
};

}  // namespace levee::server
