#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "base/time.h"
#include "kv/kv.h"

namespace levee::queue {

// The database of each tier, by the tier's name. One of them is the default tier.
using Databases = std::map<std::string, kv::Kv*>;

enum class Rebalancing { kOff, kDryRun, kOn };

// The servers of one queue should agree on these.
struct Options {
  std::int64_t shard_capacity = 20'000;  // In accounts.
  Rebalancing rebalancing = Rebalancing::kOn;
  Duration load_interval = std::chrono::seconds(10);

  // How much one step of a move or a repair reads, which bounds how long other accounts wait for
  // it.
  std::size_t move_step_bytes = 64 << 10;
};

}  // namespace levee::queue
