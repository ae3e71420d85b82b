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
constexpr Duration kPauseForRival = 1s;

struct Agenda {
  std::vector<Shard> shards;
  std::vector<Move> moves;
};

Result<Agenda> read_agenda(kv::Reader& reader) {
  Agenda agenda{.shards = read_shards(reader), .moves = read_moves(reader)};
  for (const Move& move : agenda.moves) {
    listed_shard(agenda.shards, move.from);
    listed_shard(agenda.shards, move.to);
  }
  return agenda;
}

bool has_arrived(const AccountRecord& record, const Move& move) {
  return record.epoch > move.epoch ||
         (record.epoch == move.epoch && record.standing != Standing::kArriving);
}

Failure stopping() {
  return fail(Code::kUnavailable, "the queue is shutting down");
}

// A move stands still while its account is under repair.
template <class T>
Task<Result<T>> take_step(Tier& tier, const Move& move, std::function<T(Books&)> step) {
  return write_to<T>(tier, [&move, step = std::move(step)](Books& books) -> Result<T> {
    if (books.is_under_repair(move.account)) {
      return fail(Code::kUnavailable, "it is under repair");
    }

    if constexpr (std::is_void_v<T>) {
      step(books);
      return {};
    } else {
      return step(books);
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

void Mover::nudge() {
  is_nudged_ = true;
  nudged_.notify_one();
}

Task<> Mover::wait_for_progress(Duration timeout) {
  co_await progress_.wait_for(tiers_.clock(), timeout, tiers_.stop_token());
}

Task<> Mover::run() {
  const std::stop_token stop = tiers_.stop_token();

  while (!stop.stop_requested()) {
    is_nudged_ = false;
    if (!co_await take_up_moves()) {
      co_await tiers_.clock().sleep(kPauseAfterFailure, stop);
    } else if (!is_nudged_) {
      co_await nudged_.wait_for(tiers_.clock(), kDirectoryInterval, stop);
    }
  }
}

Task<Result<>> Mover::take_up_moves() {
  Agenda agenda = LEVEE_CO_TRY(co_await read_from<Agenda>(tiers_.first(), read_agenda));

  for (const Move& move : agenda.moves) {
    const Result<Tier*> source = tiers_.find(listed_shard(agenda.shards, move.from).record.tier);
    const Result<Tier*> target = tiers_.find(listed_shard(agenda.shards, move.to).record.tier);
    if (source && target && accounts_in_hand_.size() < kMaxMovesInHand &&
        accounts_in_hand_.insert(move.account).second) {
      tiers_.spawn(see_through({move, **source, **target}));
    }
  }

  if (agenda.moves.size() >= kMovesBeforeDrainWaits) {
    co_return Result<>();
  }
  co_return co_await drain(std::move(agenda.shards));
}

Task<Result<>> Mover::drain(std::vector<Shard> shards) {
  for (const Shard& shard : shards) {
    if (!shard.record.is_draining || shard.accounts == 0) {
      continue;
    }

    const auto step = [&](Books& books) { return books.directory().drain_some(shard.record.id); };
    if (LEVEE_CO_TRY(co_await write_to<bool>(tiers_.first(), step))) {
      nudge();
      break;
    }
  }
  co_return Result<>();
}

Task<> Mover::see_through(Route route) {
  const Result<> result = co_await carry_out(route);
  if (!result && !tiers_.stop_token().stop_requested()) {
    spdlog::warn("the move of account {} to shard {} will be tried again: {}",
                 quote(route.move.account), route.move.to, result.error().message);
    co_await tiers_.clock().sleep(kPauseAfterFailure, tiers_.stop_token());
  }

  accounts_in_hand_.erase(route.move.account);
  progress_.notify_all();
  nudge();
}

Task<Result<>> Mover::carry_out(const Route& route) {
  const Move& move = route.move;
  LEVEE_CO_TRY(co_await tiers_.update_globals(route.target));

  if (&route.source == &route.target) {
    LEVEE_CO_TRY(co_await take_step<void>(route.source, move,
                                          [&](Books& books) { change_shard(books, move); }));
    LEVEE_CO_TRY(co_await repeat(route.target, move, index_some));
  } else {
    LEVEE_CO_TRY(co_await take_step<void>(
        route.source, move, [&](Books& books) { begin_leaving(books, move, step_bytes_); }));
    LEVEE_CO_TRY(co_await copy(route));
    LEVEE_CO_TRY(co_await repeat(route.target, move, index_some));
    LEVEE_CO_TRY(co_await repeat(route.source, move, erase_some));
  }

  const auto finish = [&](Books& books) { return books.directory().finish_move(move); };
  if (LEVEE_CO_TRY(co_await write_to<bool>(tiers_.first(), finish))) {
    moves_done_.Increment();
  }
  co_return Result<>();
}

// Succeeds only once the account has been handed over.
Task<Result<>> Mover::copy(const Route& route) {
  const Move& move = route.move;
  const auto look_at_target = [&](kv::Reader& target) { return read_arrival(target, move); };
  const auto look_at_directory = [&](kv::Reader& directory) {
    return is_under_way(directory, move);
  };

  while (!tiers_.stop_token().stop_requested()) {
    const Arrival seen = LEVEE_CO_TRY(co_await read_from<Arrival>(route.target, look_at_target));
    if (has_arrived(seen.record, move)) {
      co_return Result<>();
    }

    if (seen.record.standing == Standing::kAbsent) {
      if (!LEVEE_CO_TRY(co_await read_from<bool>(tiers_.first(), look_at_directory))) {
        co_return Result<>();
      }
      LEVEE_CO_TRY(co_await take_step<void>(
          route.target, move, [&](Books& books) { begin_arriving(books, move, seen); }));
    } else if (seen.record.epoch != move.epoch) {
      co_return fail(Code::kFailedPrecondition, "tier {} already has an older copy of it",
                     quote(route.target.name()));
    } else if (!LEVEE_CO_TRY(co_await send_parcel(route, seen))) {
      co_await tiers_.clock().sleep(kPauseForRival, tiers_.stop_token());
    }
  }
  co_return stopping();
}

// Returns false if another server came first.
Task<Result<bool>> Mover::send_parcel(const Route& route, const Arrival& seen) {
  const Move& move = route.move;

  // The last few parcels don't wait, because the account may be sealed.
  Semaphore::Permit permit;
  if (seen.record.cursor) {
    permit = co_await bulk_steps_.acquire();
  }

  const auto parcel = LEVEE_CO_TRY(co_await read_from<std::optional<Parcel>>(
      route.source, [&](kv::Reader& source) { return pack(source, move, seen, step_bytes_); }));
  if (!parcel) {
    co_return false;
  }

  const auto deliver = [&](Books& books) { return unpack(books, move, *parcel); };
  if (!LEVEE_CO_TRY(co_await take_step<bool>(route.target, move, deliver))) {
    co_return false;
  }

  if (!parcel->settings) {
    LEVEE_CO_TRY(co_await take_step<void>(
        route.source, move, [&](Books& books) { note_delivery(books, move, *parcel); }));
  }
  progress_.notify_all();
  co_return true;
}

Task<Result<>> Mover::repeat(Tier& tier, const Move& move, Chore chore) {
  const auto step = [&](Books& books) { return chore(books, move, step_bytes_); };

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
