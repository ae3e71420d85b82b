#include "queue/operations/shared_count.h"

#include "base/bytes.h"
#include "queue/storage/keys.h"
#include "queue/storage/range_scan.h"

namespace levee::queue {
namespace {

constexpr std::size_t kSlotRecordsPerPiece = 64;
constexpr std::size_t kAccountsPerPiece = 256;
constexpr std::size_t kFunctionRowsPerPiece = 256;

// Opening a function is what corrects its slots.
void recount_path(RoundState& round, const FunctionPath& path) {
  if (round.defaults(path.function).shared_limits.concurrency && round.owns(path.account)) {
    round.function(path);
  } else {
    round.release_shared_slots(path);
  }
}

// The first pass. These return the next cursor, or none at the end of the count.
std::optional<std::string> correct_slot_records(RoundState& round, const std::string& function,
                                                const std::string& cursor) {
  const std::vector<kv::KeyValue> rows =
      round.transaction().scan({cursor, prefix_end(keys::shared_slots(function))},
                               kSlotRecordsPerPiece, kv::Isolation::kSnapshot);
  for (const kv::KeyValue& row : rows) {
    recount_path(round, keys::path_of_slot(row.key));
  }

  if (rows.size() == kSlotRecordsPerPiece) {
    return kv::key_after(rows.back().key);
  }
  const bool is_limited = round.defaults(function).shared_limits.concurrency.has_value();
  return is_limited ? std::optional(keys::functions("")) : std::nullopt;
}

// The second pass. It reads at snapshot, or the work of every account would conflict with it. A
// lease that it misses has arrived since, and the round that brought it has counted it.
std::optional<std::string> find_leases(RoundState& round, const std::string& function,
                                       const std::string& cursor) {
  kv::Transaction& transaction = round.transaction();
  const std::string accounts = keys::accounts();
  const kv::KeyRange unread{keys::account(keys::owner_of(cursor).value_or("")),
                            prefix_end(accounts)};

  std::vector<kv::KeyRange> ranges;
  ranges.reserve(kAccountsPerPiece + 1);
  for (const kv::KeyValue& row :
       transaction.scan(unread, kAccountsPerPiece + 1, kv::Isolation::kSnapshot)) {
    const std::string prefix = keys::functions(row.key.substr(accounts.size()));
    ranges.push_back({std::max(prefix, cursor), prefix_end(prefix)});
  }

  std::optional<std::string> next_account;
  if (ranges.size() > kAccountsPerPiece) {
    next_account = ranges.back().begin;
    ranges.pop_back();
  }

  const auto visit = [&](std::size_t /*range*/, const kv::KeyValue& row) {
    const FunctionPath path = keys::key_queue_of(row.key).path;
    if (path.function == function) {
      const auto record = kv::try_decode<FunctionRecord>(row.value);
      if (!record || record->leased > 0) {
        recount_path(round, path);
      }
    }
  };
  const Readahead readahead = round.is_shared() ? Readahead::kOn : Readahead::kOff;
  const std::optional<std::string> next_row =
      scan_some_ranges(transaction, ranges, readahead, kFunctionRowsPerPiece, visit);
  return next_row ? next_row : next_account;
}

}  // namespace

bool needs_shared_count(RoundState& round, const std::string& function) {
  const FunctionDefaults& defaults = round.defaults(function);
  return defaults.shared_limits.concurrency &&
         !is_counted(round.shared_limits().open(function), defaults);
}

bool continue_shared_count(RoundState& round, const std::string& function) {
  round.save();
  const FunctionDefaults& defaults = round.defaults(function);
  SharedLimitRecord& record = round.shared_limits().open(function);

  // A limit that was cleared before its count began has slots too.
  const bool has_stray_slots =
      !defaults.shared_limits.concurrency && record.leased > 0 && !record.cursor;
  if (record.counted_for != defaults.limited_since || has_stray_slots) {
    record.counted_for = defaults.limited_since;
    record.cursor = keys::shared_slots(function);
  }
  if (record.cursor) {
    record.cursor = record.cursor->starts_with(keys::all_shared_slots())
                        ? correct_slot_records(round, function, *record.cursor)
                        : find_leases(round, function, *record.cursor);
    round.publish();
  }
  if (record.cursor) {
    return false;
  }

  if (!defaults.has_shared_limits()) {
    record = {.leased = record.leased};
  }
  round.schedulers().wake_line(function, round.now(), round.now());
  round.announce_shared_limit(function);
  return true;
}

bool restart_shared_count(RoundState& round, const std::string& damaged_key) {
  std::string function;
  if (damaged_key.starts_with(keys::shared_limits())) {
    function = damaged_key.substr(keys::shared_limits().size());
  } else if (damaged_key.starts_with(keys::all_shared_slots())) {
    function = keys::path_of_slot(damaged_key).function;
  } else {
    return false;
  }

  round.save();
  kv::Transaction& transaction = round.transaction();
  const std::string key = keys::shared_limit(function);
  auto record = kv::try_load<SharedLimitRecord>(transaction, key).value_or(SharedLimitRecord{});

  record.leased = 0;
  record.cursor = keys::shared_slots(function);
  transaction.for_each(kv::KeyRange::starting_with(*record.cursor), [&](const kv::KeyValue& row) {
    if (const auto slots = kv::try_decode<std::int64_t>(row.value)) {
      record.leased += *slots;
    } else {
      transaction.erase(row.key);
    }
    return true;
  });
  kv::store(transaction, key, record);

  // Leases do the count, so a line that the full limit held must look again.
  round.schedulers().wake_line(function, round.now(), round.now());
  return true;
}

void restart_shared_counts(RoundState& round) {
  round.save();
  const std::string prefix = keys::shared_limits();

  round.transaction().for_each(kv::KeyRange::starting_with(prefix), [&](const kv::KeyValue& row) {
    const std::string function = row.key.substr(prefix.size());
    SharedLimitRecord& record = round.shared_limits().open(function);
    if (record.leased > 0) {
      record.cursor = keys::shared_slots(function);
    }
    return true;
  });
}

}  // namespace levee::queue
