#include "server/config/queue_settings.h"

#include "base/text.h"
#include "queue/options.h"

namespace levee::server {
namespace {

Result<queue::Rebalancing> parse_rebalancing(std::string_view text) {
  if (text == "on") {
    return queue::Rebalancing::kOn;
  }
  if (text == "dry-run") {
    return queue::Rebalancing::kDryRun;
  }
  if (text == "off") {
    return queue::Rebalancing::kOff;
  }
  return invalid("--rebalance must be on, dry-run or off, got {}", quote(text));
}

}  // namespace

Flags QueueSettings::flags() {
  return {
      setting("--queue", &tiers,
              "A tier's database: TIER=rocksdb:DIR or TIER=fdb:CLUSTER_FILE; repeatable"),
      setting("--shard-accounts", &shard_accounts, "The most accounts in one shard"),
      setting("--rebalance", &rebalance, "Whether shards are evened out: on, dry-run or off"),
      setting("--rebalance-interval-ms", &rebalance_interval_ms,
              "Over how long the shards' load is measured"),
  };
}

Result<queue::Options> QueueSettings::options() const {
  LEVEE_TRY(check_range("--shard-accounts", shard_accounts, 1, 1'000'000));
  LEVEE_TRY(check_range("--rebalance-interval-ms", rebalance_interval_ms, 100, 3'600'000));

  return queue::Options{
      .shard_capacity = shard_accounts,
      .rebalancing = LEVEE_TRY(parse_rebalancing(rebalance)),
      .load_interval = std::chrono::milliseconds(rebalance_interval_ms),
  };
}

}  // namespace levee::server
