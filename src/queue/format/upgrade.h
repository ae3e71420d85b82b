#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "kv/kv.h"

// The format of the queue's records has a version, which each database stores. It is the same on
// every engine. A database in an older format is upgraded in place before a service uses it.
namespace levee::queue {

// Does about `bytes` of the change from one format to the next, from the key `cursor` on. Returns
// where to go on, or nothing at the end. It leaves a damaged record as it is, for the repair.
using UpgradeStep = std::optional<std::string> (*)(kv::Transaction& transaction,
                                                   const std::string& cursor, std::size_t bytes);

// The first leads from format 1 to format 2, and the last to today's.
std::span<const UpgradeStep> upgrade_steps();

struct UpgradeOptions {
  std::size_t step_bytes = 256 << 10;  // For each transaction.
  std::span<const UpgradeStep> steps = upgrade_steps();

  // Called as the step to that format begins, on the engine's thread.
  std::function<void(std::size_t format)> on_step = [](std::size_t /*format*/) {};
};

// Takes the steps that the database lacks, and refuses one in a newer format. Each transaction
// records its progress, so a crash loses nothing, and several servers may call this at once. An
// empty database stays empty.
Task<Result<>> upgrade_records(kv::Kv& kv, UpgradeOptions options = {});

// Whether `upgrade_records` would change something, or refuse.
bool needs_upgrade(kv::Reader& reader);

// Call it in the transaction that writes a database's first record.
void record_format(kv::Transaction& transaction);

// Throws Abort once a newer Levee has begun to upgrade the database. A transaction that calls this
// can't commit after that, so a server that is left running overwrites nothing.
void check_not_superseded(kv::Reader& reader);

}  // namespace levee::queue
