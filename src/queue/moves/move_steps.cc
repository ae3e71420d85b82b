#include "queue/moves/move_steps.h"

#include "base/bytes.h"
#include "queue/operations/lifecycle.h"
#include "queue/storage/dirty_log.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// An account isn't sealed while its journal is longer than this, which bounds its pause.
constexpr std::int64_t kJournalRoomInSteps = 16;

// Copying a record is less work than indexing or erasing it.
constexpr std::size_t kStepsPerParcel = 4;

// A move's steps read and write records directly, so what other steps have open is written first.
AccountRecord& moving_record(Books& books, const Move& move) {
  books.save();
  return books.record_of(move.account);
}

bool is_yet_to_move(const AccountRecord& record, const Move& move) {
  return record.standing == Standing::kHome && record.epoch < move.epoch;
}

bool is_at(const AccountRecord& record, const Move& move, Standing standing) {
  return record.standing == standing && record.epoch == move.epoch;
}

// Visits the next rows under the prefixes, which are sorted. After the last it drops the cursor.
void walk_on(kv::Reader& reader, const std::vector<std::string>& prefixes,
             std::optional<std::string>& cursor, std::size_t bytes,
             const std::function<void(const kv::KeyValue&)>& visit) {
  for (const std::string& prefix : prefixes) {
    kv::ScanChunk stretch = reader.take({std::max(prefix, *cursor), prefix_end(prefix)}, bytes);
    std::ranges::for_each(stretch.rows, std::cref(visit));

    if (stretch.next) {
      cursor = std::move(stretch.next);
      return;
    }
  }
  cursor.reset();
}

// Adds the journal's first pages, less the keys that the copy is still to reach. Returns their
// size.
std::size_t pack_changes(kv::Reader& source, const Move& move, const JournalExtent& journal,
                         std::size_t bytes, Parcel& parcel) {
  std::size_t packed = 0;

  parcel.journal_end = journal.first;
  while (parcel.journal_end < journal.end && packed < bytes) {
    auto page =
        kv::load<JournalPage>(source, keys::journal_page(move.account, parcel.journal_end++));
    std::erase_if(page.keys, [&](const std::string& key) {
      return (parcel.cursor && key >= *parcel.cursor) || parcel.records.contains(key);
    });

    // A value may have grown since the page was written.
    std::size_t page_bytes = 0;
    std::vector<kv::Value> values = source.get_many(page.keys);
    for (std::size_t index = 0; index < values.size(); ++index) {
      page_bytes += page.keys[index].size() + (values[index] ? values[index]->size() : 0);
      parcel.records[page.keys[index]] = std::move(values[index]);
    }
    packed += std::max<std::size_t>(page.bytes, page_bytes);
  }
  return packed;
}

void index_job(Books& books, JobRecord job) {
  if (job.has_timer()) {
    move_timer(books, job, job.timer.at);
  }
}

void index_meter(Books& books, const Meter& meter, const LineName& line) {
  if (meter.reminder != Time()) {
    books.timers().set(std::max(meter.reminder, books.now()), line);
  }
}

// The timer of a job that is damaged is dropped when it fires.
void unindex_job(Books& books, const kv::KeyValue& row) {
  const std::optional<JobRecord> job = try_decode_job(keys::job_of(row.key), row.value);
  if (job && job->has_timer()) {
    books.timers().clear(job->timer, job->name);
  }
  if (job && job->stage == Stage::kLeased) {
    books.change_lease({job->lease});
  }
}

void unindex_function(Books& books, const kv::KeyValue& row) {
  kv::Transaction& transaction = books.transaction();
  const FunctionPath path = keys::line_of(row.key).path;
  books.pools().forget(path, books.now());

  if (const auto function = kv::try_decode<FunctionRecord>(row.value); !function) {
    transaction.for_each(kv::KeyRange::starting_with(keys::pointers()),
                         [&](const kv::KeyValue& pointer) {
                           if (keys::pointer_of(pointer.key).path == path) {
                             transaction.erase(pointer.key);
                           }
                           return true;
                         });
  } else if (function->pointer) {
    transaction.erase(keys::pointer({*function->pointer, path}));
  }
}

}  // namespace

void change_shard(Books& books, const Move& move) {
  AccountRecord& record = moving_record(books, move);
  if (is_yet_to_move(record, move)) {
    record.shard = move.to;
    record.epoch = move.epoch;
    record.cursor = "";
  }
}

void begin_leaving(Books& books, const Move& move, std::size_t bytes) {
  AccountRecord& record = moving_record(books, move);
  if (is_yet_to_move(record, move)) {
    record.standing = Standing::kLeaving;
    record.epoch = move.epoch;
    record.journal = {.room_bytes = kJournalRoomInSteps * static_cast<std::int64_t>(bytes)};
  }
}

Arrival read_arrival(kv::Reader& target, const Move& move) {
  return {kv::load<AccountRecord>(target, keys::account(move.account)),
          kv::load<std::int64_t>(target, keys::departures())};
}

void begin_arriving(Books& books, const Move& move, const Arrival& seen) {
  AccountRecord& record = moving_record(books, move);
  if (record.standing == Standing::kAbsent &&
      kv::load<std::int64_t>(books.transaction(), keys::departures()) == seen.departures) {
    record = {.standing = Standing::kArriving, .shard = move.to, .epoch = move.epoch, .cursor = ""};
  }
}

std::optional<Parcel> pack(kv::Reader& source, const Move& move, const Arrival& seen,
                           std::size_t bytes) {
  const auto record = kv::load<AccountRecord>(source, keys::account(move.account));
  const bool is_sealed = is_at(record, move, Standing::kSealed);
  if (!is_sealed && !is_at(record, move, Standing::kLeaving)) {
    return std::nullopt;
  }

  Parcel parcel{.number = seen.record.parcels, .cursor = seen.record.cursor};
  const std::size_t room = kStepsPerParcel * bytes;
  const std::size_t changes = pack_changes(source, move, record.journal, room, parcel);

  // The account may grow by as much as its journal is trimmed, so the copy must gain more.
  if (parcel.cursor) {
    walk_on(source, {keys::belongings(move.account)}, parcel.cursor, room + changes,
            [&](const kv::KeyValue& row) { parcel.records[row.key] = row.value; });
  }

  if (is_sealed && !parcel.cursor && parcel.journal_end == record.journal.end) {
    parcel.settings = record.settings;
  }
  return parcel;
}

bool unpack(Books& books, const Move& move, const Parcel& parcel) {
  AccountRecord& record = moving_record(books, move);
  if (!is_at(record, move, Standing::kArriving) || record.parcels != parcel.number) {
    return false;
  }

  for (const auto& [key, value] : parcel.records) {
    if (value) {
      books.transaction().put(key, *value);
    } else {
      books.transaction().erase(key);
    }
  }
  record.cursor = parcel.cursor;
  ++record.parcels;

  if (parcel.settings) {
    record = {.standing = Standing::kHome,
              .shard = move.to,
              .settings = *parcel.settings,
              .epoch = move.epoch,
              .cursor = ""};
  }
  return true;
}

void note_delivery(Books& books, const Move& move, const Parcel& parcel) {
  AccountRecord& record = moving_record(books, move);
  const bool is_leaving = is_at(record, move, Standing::kLeaving);
  if (!is_leaving && !is_at(record, move, Standing::kSealed)) {
    return;
  }

  trim_journal(books.transaction(), move.account, record.journal, parcel.journal_end);
  if (is_leaving && !parcel.cursor && !record.is_congested()) {
    record.standing = Standing::kSealed;
    record.cursor = "";
  }
}

bool index_some(Books& books, const Move& move, std::size_t bytes) {
  AccountRecord& record = moving_record(books, move);
  if (!is_at(record, move, Standing::kHome) || !record.cursor) {
    return true;
  }

  const std::string functions = keys::functions(move.account);
  const std::string jobs = keys::jobs(move.account);
  const bool was_copied = load_shard(books.transaction(), move.from).tier !=
                          load_shard(books.transaction(), move.to).tier;
  const std::vector<std::string> prefixes =
      was_copied ? std::vector{functions, jobs, keys::all_lines(move.account)}
                 : std::vector{functions};

  walk_on(books.transaction(), prefixes, record.cursor, bytes, [&](const kv::KeyValue& row) {
    if (row.key.starts_with(jobs)) {
      index_job(books, decode_job(keys::job_of(row.key), row.value));
      return;
    }

    const LineName line = keys::line_of(row.key);
    const bool is_function = row.key.starts_with(functions);
    if (is_function) {
      books.announce(line.path);  // Saving it moves its pointer.
    }
    if (was_copied) {
      index_meter(books,
                  is_function ? kv::decode<FunctionRecord>(row.key, row.value).meter
                              : kv::decode<LineRecord>(row.key, row.value).meter,
                  line);
    }
  });
  return !record.cursor;
}

bool erase_some(Books& books, const Move& move, std::size_t bytes) {
  AccountRecord& record = moving_record(books, move);
  if (!is_at(record, move, Standing::kSealed)) {
    return true;
  }

  kv::Transaction& transaction = books.transaction();
  const std::string functions = keys::functions(move.account);
  const std::string jobs = keys::jobs(move.account);
  const std::vector prefixes{keys::belongings(move.account), keys::journal(move.account)};

  walk_on(transaction, prefixes, record.cursor, bytes, [&](const kv::KeyValue& row) {
    transaction.erase(row.key);

    if (row.key.starts_with(jobs)) {
      unindex_job(books, row);
    } else if (row.key.starts_with(functions)) {
      unindex_function(books, row);
    }
  });
  if (record.cursor) {
    return false;
  }

  record = {};
  kv::store(transaction, keys::departures(),
            kv::load<std::int64_t>(transaction, keys::departures()) + 1);
  return true;
}

}  // namespace levee::queue
