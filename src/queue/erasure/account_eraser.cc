#include "queue/erasure/account_eraser.h"

#include "base/text.h"
#include "queue/erasure/erase_steps.h"
#include "queue/operations/bulk_cancel.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// The records of about as many small jobs as one step of a bulk cancel takes.
constexpr std::size_t kErasedBytesPerStep = 16 << 10;

constexpr std::size_t kTimerBytesPerStep = 256 << 10;

// The steps are large ones, which wait in their account's queue in the inbox.
StepOrigin origin_of_erasure(const std::string& account) {
  return {account, kBytesPerCancelStep, kJobsPerCancelStep};
}

Task<Result<kv::ScanChunk>> read_chunk(CommitLoop& tier, kv::KeyRange range, std::size_t bytes) {
  return read_from<kv::ScanChunk>(tier, [range = std::move(range), bytes](kv::Reader& reader) {
    return reader.scan_chunk(range, bytes);
  });
}

}  // namespace

Task<Result<ErasedJobs>> AccountEraser::step(std::string account) {
  LEVEE_CO_TRY(check_name("account", account));
  const auto is_listed = [&](kv::Reader& directory) {
    return directory.get(keys::entry(account)).has_value();
  };

  ErasedJobs erased;
  Position position = positions_[account];
  const std::vector<kv::KeyRange> ranges = ranges_to_erase(account);

  if (!LEVEE_CO_TRY(co_await read_from<bool>(tiers_.default_tier(), is_listed))) {
    erased.is_last = true;
  } else if (position.range < ranges.size()) {
    erased = LEVEE_CO_TRY(co_await erase_data(account, ranges[position.range], position));
  } else if (position.tier < tiers_.all().size()) {
    LEVEE_CO_TRY(co_await search_timers(account, position));
  } else if (LEVEE_CO_TRY(co_await bring_to_default_tier(account))) {
    erased.is_last = LEVEE_CO_TRY(co_await remove_if_empty(account));
    position = {};
  }

  if (erased.is_last) {
    positions_.erase(account);
  } else {
    positions_[account] = std::move(position);
  }
  co_return erased;
}

Task<Result<ErasedJobs>> AccountEraser::erase_data(const std::string& account, kv::KeyRange range,
                                                   Position& position) {
  range.begin = std::max(range.begin, position.cursor);
  const auto read = [&](kv::Reader& reader) {
    return reader.scan_chunk(range, kErasedBytesPerStep);
  };
  const kv::ScanChunk chunk =
      LEVEE_CO_TRY(co_await read_for<kv::ScanChunk>(router_, account, read));

  std::vector<std::string> record_keys;
  record_keys.reserve(chunk.rows.size());
  for (const kv::KeyValue& row : chunk.rows) {
    record_keys.push_back(row.key);
  }

  const auto erase = [&](RoundState& round) -> Result<ErasedJobs> {
    if (!round.accepts_new_jobs(account)) {
      return fail(Code::kUnavailable, "the move of account {} must catch up", quote(account));
    }
    return erase_records(round, account, record_keys);
  };
  const StepOrigin origin = origin_of_erasure(account);
  co_await router_.guess(account).kv().throttle(origin.bytes);
  const ErasedJobs erased =
      LEVEE_CO_TRY(co_await write_for<ErasedJobs>(router_, account, erase, origin));

  position.range += chunk.next ? 0 : 1;
  position.cursor = chunk.next.value_or("");
  co_return erased;
}

// A tier that the account has left may still have such timers.
Task<Result<>> AccountEraser::search_timers(const std::string& account, Position& position) {
  CommitLoop& tier = tiers_.all()[position.tier];
  kv::KeyRange range = kv::KeyRange::starting_with(keys::timers());
  range.begin = std::max(range.begin, position.cursor);
  const kv::ScanChunk chunk = LEVEE_CO_TRY(co_await read_chunk(tier, range, kTimerBytesPerStep));

  std::vector<std::string> timer_keys;
  for (const kv::KeyValue& timer : chunk.rows) {
    if (lists_token_bucket_of(timer, account)) {
      timer_keys.push_back(timer.key);
    }
  }
  if (!timer_keys.empty()) {
    const auto erase = [&](RoundState& round) { erase_from_timers(round, account, timer_keys); };
    LEVEE_CO_TRY(co_await tier.submit(erase, origin_of_erasure(account)));
  }

  position.tier += chunk.next ? 0 : 1;
  position.cursor = chunk.next.value_or("");
  co_return Result<>();
}

// Only there can one transaction remove the account together with its entry in the directory.
// Returns whether it has arrived.
Task<Result<bool>> AccountEraser::bring_to_default_tier(const std::string& account) {
  const auto begin_move = [&](RoundState& round) -> Result<bool> {
    kv::Transaction& directory = round.transaction();
    if (directory.get(keys::move(account)) || !directory.get(keys::entry(account))) {
      return false;
    }

    LEVEE_TRY(round.directory().begin_move_to_tier(account, std::string(kDefaultName)));
    return !directory.get(keys::move(account));
  };

  const bool has_arrived = LEVEE_CO_TRY(co_await write_to<bool>(tiers_.default_tier(), begin_move));
  if (!has_arrived) {
    co_await router_.wait_for_moves();
  }
  co_return has_arrived;
}

// The erasure begins again if anything has been added behind it, such as a schedule.
Task<Result<bool>> AccountEraser::remove_if_empty(const std::string& account) {
  CommitLoop& tier = tiers_.default_tier();
  const kv::ScanChunk left = LEVEE_CO_TRY(co_await read_chunk(
      tier, kv::KeyRange::starting_with(keys::account_data(account)), kErasedBytesPerStep));
  if (!left.rows.empty()) {
    co_return false;
  }

  const auto remove = [&](RoundState& round) { return remove_empty_account(round, account); };
  co_return co_await write_to<bool>(tier, remove);
}

}  // namespace levee::queue
