#include "queue/shard_repair.h"

#include <spdlog/spdlog.h>

#include "base/text.h"
#include "queue/codec.h"
#include "queue/globals.h"
#include "queue/identity.h"
#include "queue/keys.h"

namespace levee::queue {
namespace {

// What a damaged record of a shard in the directory's database should say, if that can be known.
// Every other tier has a copy. If there has never been one, only the shard's pool is lost.
Task<Result<ShardRecord>> recall_shard(const Databases& databases, std::uint64_t queue,
                                       const std::string& key) {
  ShardRecord recalled;
  for (const auto& [tier, kv] : databases) {
    LEVEE_CO_TRY(co_await kv->read([&](Reader& reader) {
      const auto copy = try_load<ShardRecord>(reader, key);
      if (copy && *copy != ShardRecord{} &&
          load<Identity>(reader, keys::identity()).queue == queue) {
        recalled = *copy;
      }

      const auto other_tiers = KeyRange::starting_with(keys::tier(""));
      if (!copy && tier == kDefaultName &&
          reader.scan(other_tiers, 1, Isolation::kSnapshot).empty()) {
        recalled = {.id = keys::shard_of(key), .tier = tier, .pool = std::string(kDefaultName)};
      }
    }));
  }

  if (recalled == ShardRecord{}) {
    co_return fail(
        Code::kUnavailable,
        "the record of a shard is damaged, under {}: give --queue for a tier with a copy",
        printable(key));
  }
  co_return recalled;
}

}  // namespace

Task<Result<>> repair_shards(const Databases& databases) {
  Kv& first = *databases.at(std::string(kDefaultName));

  Identity identity;
  std::vector<std::string> damaged;
  LEVEE_CO_TRY(co_await first.read([&](Reader& directory) {
    damaged.clear();
    identity = load<Identity>(directory, keys::identity());
    directory.for_each(KeyRange::starting_with(keys::shards()), [&](const Row& row) {
      if (!try_decode<ShardRecord>(row.value)) {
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
    const ShardRecord shard = LEVEE_CO_TRY(co_await recall_shard(databases, identity.queue, key));
    LEVEE_CO_TRY(co_await first.transact([&](Transaction& directory) {
      store(directory, key, shard);
      note_changed_globals(directory);
    }));
    spdlog::error("the record of shard {} was damaged, and is made again with tier {} and pool {}",
                  shard.id, quote(shard.tier), quote(shard.pool));
  }
  co_return Result<>();
}

}  // namespace levee::queue
