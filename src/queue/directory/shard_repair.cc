#include "queue/directory/shard_repair.h"

#include <spdlog/spdlog.h>

#include "base/text.h"
#include "kv/codec.h"
#include "queue/directory/globals.h"
#include "queue/directory/identity.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// Finds what a damaged shard record in the directory should say. Every other tier has a copy. If
// there has never been another tier, the shard is the default tier's, and only its pool is lost.
Task<Result<ShardRecord>> recover_shard(const Databases& databases, std::uint64_t queue,
                                        const std::string& key) {
  ShardRecord recovered;
  for (const auto& [tier, kv] : databases) {
    LEVEE_CO_TRY(co_await kv->read([&](kv::Reader& reader) {
      const auto copy = kv::try_load<ShardRecord>(reader, key);
      if (copy && *copy != ShardRecord{} &&
          kv::load<Identity>(reader, keys::identity()).queue == queue) {
        recovered = *copy;
      }

      const auto other_tiers = kv::KeyRange::starting_with(keys::tier(""));
      if (!copy && tier == kDefaultName &&
          reader.scan(other_tiers, 1, kv::Isolation::kSnapshot).empty()) {
        recovered = {.id = keys::shard_of(key), .tier = tier, .pool = std::string(kDefaultName)};
      }
    }));
  }

  if (recovered == ShardRecord{}) {
    co_return fail(
        Code::kUnavailable,
        "the record of a shard is damaged, under {}: give --queue for a tier with a copy",
        printable(key));
  }
  co_return recovered;
}

}  // namespace

Task<Result<>> repair_shards(const Databases& databases) {
  kv::Kv& default_kv = *databases.at(std::string(kDefaultName));

  Identity identity;
  std::vector<std::string> damaged;
  LEVEE_CO_TRY(co_await default_kv.read([&](kv::Reader& directory) {
    damaged.clear();
    identity = kv::load<Identity>(directory, keys::identity());
    directory.for_each(kv::KeyRange::starting_with(keys::shards()), [&](const kv::KeyValue& row) {
      if (!kv::try_decode<ShardRecord>(row.value)) {
        damaged.push_back(row.key);
      }
      return true;
    });
  }));

  // Pairing refuses any other database.
  if (identity.tier != kDefaultName || identity.state != Identity::State::kLive) {
    co_return Result<>();
  }

  for (const std::string& key : damaged) {
    const ShardRecord shard = LEVEE_CO_TRY(co_await recover_shard(databases, identity.queue, key));
    LEVEE_CO_TRY(co_await default_kv.transact([&](kv::Transaction& directory) {
      kv::store(directory, key, shard);
      note_changed_globals(directory);
    }));
    spdlog::error("the record of shard {} was damaged, and is made again with tier {} and pool {}",
                  shard.id, quote(shard.tier), quote(shard.pool));
  }
  co_return Result<>();
}

}  // namespace levee::queue
