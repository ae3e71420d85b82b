#include "queue/moves/mover.h"

#include <spdlog/spdlog.h>

#include "base/text.h"
#include "queue/moves/move_steps.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMovesBeforeDrainWaits = 64;

// However many large accounts move, others wait behind no more than this many of their steps.
constexpr std::size_t kBulkStepsAtOnce = 2;

constexpr Duration kDirectoryInterval = 1s;
constexpr Duration kPauseAfterFailure = 250ms;

// When two servers copy one account, the one that loses a race leaves it to the other for a while.
constexpr Duration kPauseAfterLostRace = 1s;

struct ShardsAndMoves {
  std::vector<Shard> shards;
  std::vector<Move> moves;
};

Result<ShardsAndMoves> read_shards_and_moves(kv::Reader& reader) {
  ShardsAndMoves listed{.shards = read_shards(reader), .moves = read_moves(reader)};
  for (const Move& move : listed.moves) {
    listed_shard(listed.shards, move.from);
    listed_shard(listed.shards, move.to);
  }
  return listed;
}

bool is_handed_over(const AccountRecord& record, const Move& move) {
  return record.epoch > move.epoch ||
         (record.epoch == move.epoch && record.ownership != Ownership::kCopyingIn);
}

Failure stopping() {
  return fail(Code::kUnavailable, "the queue is shutting down");
}

// A move is paused while its account is under repair.
template <class T>
Task<Result<T>> take_step(CommitLoop& tier, const Move& move, std::function<T(RoundState&)> step) {
  return write_to<T>(tier, [&move, step = std::move(step)](RoundState& round) -> Result<T> {
    if (round.is_under_repair(move.account)) {
      return fail(Code::kUnavailable, "it is under repair");
    }

    if constexpr (std::is_void_v<T>) {
      step(round);
      return {};
    } else {
      return step(round);
    }
  });
}

}  // namespace

Mover::Mover(Tiers& tiers, Metrics& metrics)
    : tiers_(tiers),
      step_bytes_(tiers.options().move_step_bytes),
      bulk_steps_(kBulkStepsAtOnce),
      moves_done_(metrics.counter("levee_account_moves_total", "Moves of accounts that ended")) {
  tiers.spawn(run());
}

void Mover::wake() {
  is_woken_ = true;
  woken_.notify_one();
}

Task<> Mover::wait_for_progress(Duration timeout) {
  co_await progress_.wait_for(tiers_.clock(), timeout, tiers_.stop_token());
}

Task<> Mover::run() {
  const std::stop_token stop = tiers_.stop_token();

  while (!stop.stop_requested()) {
    is_woken_ = false;
    if (!co_await start_listed_moves()) {
      co_await tiers_.clock().sleep(kPauseAfterFailure, stop);
    } else if (!is_woken_) {
      co_await woken_.wait_for(tiers_.clock(), kDirectoryInterval, stop);
    }
  }
}

Task<Result<>> Mover::start_listed_moves() {
  ShardsAndMoves listed = LEVEE_CO_TRY(
      co_await read_from<ShardsAndMoves>(tiers_.default_tier(), read_shards_and_moves));

  for (const Move& move : listed.moves) {
    const Result<CommitLoop*> source =
        tiers_.find(listed_shard(listed.shards, move.from).record.tier);
    const Result<CommitLoop*> target =
        tiers_.find(listed_shard(listed.shards, move.to).record.tier);
    if (source && target && moving_accounts_.size() < kMaxActiveMoves &&
        moving_accounts_.insert(move.account).second) {
      tiers_.spawn(run_move({move, **source, **target}));
    }
  }

  if (listed.moves.size() >= kMovesBeforeDrainWaits) {
    co_return Result<>();
  }
  co_return co_await drain(std::move(listed.shards));
}

Task<Result<>> Mover::drain(std::vector<Shard> shards) {
  for (const Shard& shard : shards) {
    if (!shard.record.is_draining || shard.accounts == 0) {
      continue;
    }

    const auto step = [&](RoundState& round) {
      return round.directory().drain_some(shard.record.id);
    };
    if (LEVEE_CO_TRY(co_await write_to<bool>(tiers_.default_tier(), step))) {
      wake();
      break;
    }
  }
  co_return Result<>();
}

Task<> Mover::run_move(ActiveMove active) {
  const Result<> result = co_await run_steps(active);
  if (!result && !tiers_.stop_token().stop_requested()) {
    spdlog::warn("the move of account {} to shard {} will be tried again: {}",
                 quote(active.move.account), active.move.to, result.error().message);
    co_await tiers_.clock().sleep(kPauseAfterFailure, tiers_.stop_token());
  }

  moving_accounts_.erase(active.move.account);
  progress_.notify_all();
  wake();
}

Task<Result<>> Mover::run_steps(const ActiveMove& active) {
  const Move& move = active.move;
  LEVEE_CO_TRY(co_await tiers_.update_globals(active.target));

  if (&active.source == &active.target) {
    LEVEE_CO_TRY(co_await take_step<void>(active.source, move,
                                          [&](RoundState& round) { change_shard(round, move); }));
    LEVEE_CO_TRY(co_await repeat(active.target, move, index_some));
  } else {
    LEVEE_CO_TRY(co_await take_step<void>(
        active.source, move, [&](RoundState& round) { begin_copy_out(round, move, step_bytes_); }));
    LEVEE_CO_TRY(co_await copy(active));
    LEVEE_CO_TRY(co_await repeat(active.target, move, index_some));
    LEVEE_CO_TRY(co_await repeat(active.source, move, erase_some));
  }

  const auto finish = [&](RoundState& round) { return round.directory().finish_move(move); };
  if (LEVEE_CO_TRY(co_await write_to<bool>(tiers_.default_tier(), finish))) {
    moves_done_.Increment();
  }
  co_return Result<>();
}

// Succeeds only once the account has been handed over.
Task<Result<>> Mover::copy(const ActiveMove& active) {
  const Move& move = active.move;
  const auto look_at_target = [&](kv::Reader& target) { return read_target_state(target, move); };
  const auto look_at_directory = [&](kv::Reader& directory) {
    return is_under_way(directory, move);
  };

  while (!tiers_.stop_token().stop_requested()) {
    const TargetState seen =
        LEVEE_CO_TRY(co_await read_from<TargetState>(active.target, look_at_target));
    if (is_handed_over(seen.record, move)) {
      co_return Result<>();
    }

    if (seen.record.ownership == Ownership::kAbsent) {
      if (!LEVEE_CO_TRY(co_await read_from<bool>(tiers_.default_tier(), look_at_directory))) {
        co_return Result<>();
      }
      LEVEE_CO_TRY(co_await take_step<void>(
          active.target, move, [&](RoundState& round) { begin_copy_in(round, move, seen); }));
    } else if (seen.record.epoch != move.epoch) {
      co_return fail(Code::kFailedPrecondition, "tier {} already has an older copy of it",
                     quote(active.target.name()));
    } else if (!LEVEE_CO_TRY(co_await send_copy_batch(active, seen))) {
      co_await tiers_.clock().sleep(kPauseAfterLostRace, tiers_.stop_token());
    }
  }
  co_return stopping();
}

// Returns false if another server came first.
Task<Result<bool>> Mover::send_copy_batch(const ActiveMove& active, const TargetState& seen) {
  const Move& move = active.move;

  // The last few batches don't wait, because the account may be frozen.
  Semaphore::Permit permit;
  if (seen.record.cursor) {
    permit = co_await bulk_steps_.acquire();
  }

  const auto batch = LEVEE_CO_TRY(co_await read_from<std::optional<CopyBatch>>(
      active.source,
      [&](kv::Reader& source) { return read_copy_batch(source, move, seen, step_bytes_); }));
  if (!batch) {
    co_return false;
  }

  const auto deliver = [&](RoundState& round) { return apply_copy_batch(round, move, *batch); };
  if (!LEVEE_CO_TRY(co_await take_step<bool>(active.target, move, deliver))) {
    co_return false;
  }

  if (!batch->settings) {
    LEVEE_CO_TRY(co_await take_step<void>(active.source, move, [&](RoundState& round) {
      acknowledge_copy_batch(round, move, *batch);
    }));
  }
  progress_.notify_all();
  co_return true;
}

Task<Result<>> Mover::repeat(CommitLoop& tier, const Move& move, RepeatedStep repeated) {
  const auto step = [&](RoundState& round) { return repeated(round, move, step_bytes_); };

  // For most accounts one step is enough, and that doesn't wait.
  bool is_done = LEVEE_CO_TRY(co_await take_step<bool>(tier, move, step));
  while (!is_done) {
    if (tiers_.stop_token().stop_requested()) {
      co_return stopping();
    }

    const Semaphore::Permit permit = co_await bulk_steps_.acquire();
    is_done = LEVEE_CO_TRY(co_await take_step<bool>(tier, move, step));
  }
  co_return Result<>();
}

}  // namespace levee::queue
