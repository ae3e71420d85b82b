#include "queue/shards/shard_admin.h"

#include "base/text.h"
#include "queue/shards/rebalancer.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

// The transaction that adds an account reads every shard.
constexpr std::size_t kMaxManualShards = 4096;

constexpr Duration kNewAccountTimeout = 2s;
constexpr Duration kNewAccountPoll = 50ms;

void add_if_new(RoundState& round, const std::string& account) {
  if (round.serves(account)) {
    round.account(account);
  }
}

}  // namespace

Task<Result<std::vector<Shard>>> ShardAdmin::list() {
  return run_on(tiers_.home(), read_list());
}

Task<Result<std::vector<Shard>>> ShardAdmin::read_list() {
  const auto query = [this](kv::Reader& directory) {
    return read_loaded_shards(directory, tiers_.clock().now(), tiers_.options().load_interval);
  };

  std::vector<Shard> shards =
      LEVEE_CO_TRY(co_await read_from<std::vector<Shard>>(tiers_.default_tier(), query));
  for (Shard& shard : shards) {
    add_server(shard);
  }
  co_return shards;
}

void ShardAdmin::add_server(Shard& shard) {
  if (const Result<CommitLoop*> tier = tiers_.find(shard.record.tier)) {
    const ServerEntry* const server = (*tier)->assignment().server_of(shard.record.id);
    shard.server = server == nullptr ? "" : server->address;
  }
}

Task<Result<std::vector<Move>>> ShardAdmin::moves() {
  return read_from<std::vector<Move>>(tiers_.default_tier(), read_moves);
}

Task<Result<Shard>> ShardAdmin::create(ShardGroup group) {
  LEVEE_CO_TRY(check_name("tier", group.tier));
  LEVEE_CO_TRY(check_name("pool", group.pool));
  LEVEE_CO_TRY(tiers_.find(group.tier));

  const auto step = [&](RoundState& round) -> Result<Shard> {
    Directory& directory = round.directory();
    if (directory.shards().size() >= kMaxManualShards) {
      return fail(Code::kFailedPrecondition, "there are {} shards, and no more can be created",
                  directory.shards().size());
    }
    return directory.shard(directory.open_shard(group));
  };
  co_return co_await run_on(tiers_.home(), change_shard(step));
}

Task<Result<Shard>> ShardAdmin::update(ShardId id, ShardEdit edit) {
  if (edit.pool) {
    LEVEE_CO_TRY(check_name("pool", *edit.pool));
  }

  const auto step = [&](RoundState& round) -> Result<Shard> {
    ShardRecord record = LEVEE_TRY(round.directory().shard(id)).record;
    record.pool = edit.pool.value_or(record.pool);
    record.is_draining = edit.is_draining.value_or(record.is_draining);

    round.save();  // The open accounts were opened in the old pool.
    round.directory().replace_shard(record);
    round.announce_all();

    const Duration interval = tiers_.options().load_interval;
    return listed_shard(read_loaded_shards(round.transaction(), round.now(), interval), id);
  };
  co_return co_await run_on(tiers_.home(), change_shard(step));
}

Task<Result<Shard>> ShardAdmin::change_shard(std::function<Result<Shard>(RoundState&)> step) {
  Shard shard = LEVEE_CO_TRY(co_await write_to<Shard>(tiers_.default_tier(), std::move(step)));
  mover_.wake();

  // The other tiers learn of it in a few seconds, or sooner if a move needs them to.
  if (const Result<CommitLoop*> tier = tiers_.find(shard.record.tier)) {
    if (const Result<> updated = co_await tiers_.update_globals(**tier); !updated) {
      co_return fail(Code::kUnknown, "shard {} is recorded, but its tier has yet to learn so: {}",
                     shard.record.id, updated.error().message);
    }
  }
  add_server(shard);
  co_return shard;
}

Task<Result<>> ShardAdmin::move(std::string account, ShardId to) {
  LEVEE_CO_TRY(check_name("account", account));

  const auto step = [&](RoundState& round) -> Result<> {
    Directory& directory = round.directory();
    const Shard target = LEVEE_TRY(directory.shard(to));
    LEVEE_TRY(tiers_.find(target.record.tier));

    // A move that is refused must not create the account.
    if (!round.transaction().get(keys::entry(account))) {
      LEVEE_TRY(directory.check_room(to));
    }
    add_if_new(round, account);
    return directory.begin_move(account, to);
  };
  co_return co_await run_on(tiers_.home(), begin_move(account, step));
}

Task<Result<>> ShardAdmin::move_to_tier(std::string account, std::string tier) {
  LEVEE_CO_TRY(check_name("account", account));
  LEVEE_CO_TRY(tiers_.find(tier));

  const auto step = [&](RoundState& round) {
    add_if_new(round, account);
    return round.directory().begin_move_to_tier(account, tier);
  };
  co_return co_await run_on(tiers_.home(), begin_move(account, step));
}

Task<Result<>> ShardAdmin::begin_move(const std::string& account, DirectoryStep step) {
  bool is_new = false;
  LEVEE_CO_TRY(co_await write_to<void>(tiers_.default_tier(), [&](RoundState& round) {
    is_new = !round.transaction().get(keys::entry(account));
    return step(round);
  }));
  mover_.wake();

  // A new account has nothing to copy, so its caller can wait to see it in its new shard.
  const auto is_moving = [&](kv::Reader& reader) {
    return reader.get(keys::move(account)).has_value();
  };
  const Time deadline = tiers_.clock().now() + kNewAccountTimeout;

  while (is_new && tiers_.clock().now() < deadline && !tiers_.stop_token().stop_requested()) {
    if (!(co_await read_from<bool>(tiers_.default_tier(), is_moving)).value_or(false)) {
      break;
    }
    co_await mover_.wait_for_progress(kNewAccountPoll);
  }
  co_return Result<>();
}

Task<Result<std::vector<PlannedMove>>> ShardAdmin::rebalance(bool is_dry_run) {
  return run_on(tiers_.home(), rebalancer_.rebalance(is_dry_run));
}

}  // namespace levee::queue
