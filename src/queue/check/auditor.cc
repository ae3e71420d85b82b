#include "queue/check/auditor.h"

#include <absl/cleanup/cleanup.h>

#include "kv/codec.h"
#include "queue/directory/directory.h"
#include "queue/directory/identity.h"
#include "queue/directory/load.h"
#include "queue/storage/dirty_log.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"
#include "queue/storage/wake_log.h"

namespace levee::queue {
namespace {

// What must agree. The first of each pair posts its amounts, and the second takes them away.
namespace rule {
constexpr std::string_view kTickets = "waiting jobs and their line's bundles";
constexpr std::string_view kHeads = "a lane's first bundle and its line's record";
constexpr std::string_view kWaiting = "waiting jobs and their function's count";
constexpr std::string_view kLeased = "leased jobs and the slots in use";
constexpr std::string_view kDead = "dead jobs and their count";
constexpr std::string_view kGraves = "dead jobs and their index";
constexpr std::string_view kTimers = "jobs and their timers";
constexpr std::string_view kPayloads = "a payload's size and its chunks";
constexpr std::string_view kCalendar = "delayed jobs and the calendar";
constexpr std::string_view kSeats = "lines and their seats";
constexpr std::string_view kSeatCount = "seats and their function's count";
constexpr std::string_view kFirstSeat = "the first seat and its function's record";
constexpr std::string_view kPointers = "functions and their pointers";
constexpr std::string_view kJournal = "an account's record and its journal";
constexpr std::string_view kMembers = "the directory and a shard's accounts";
constexpr std::string_view kCensus = "the directory and a shard's count";
constexpr std::string_view kMoves = "the directory and the list of moves";
}  // namespace rule

void require(bool condition, const char* objection) {
  if (!condition) {
    throw kv::Abort(objection);
  }
}

void require_key(bool is_well_formed) {
  require(is_well_formed, "a key of the queue is damaged");
}

// The opposite of an amount, even of one that damage has made the lowest there is.
std::int64_t less(std::int64_t amount) {
  return static_cast<std::int64_t>(-static_cast<std::uint64_t>(amount));
}

bool is_belonging(std::string_view key) {
  return key.starts_with(keys::all_belongings());
}

// The name that follows a key's first letter.
std::string account_in(std::string_view key) {
  return std::string(ByteReader(key.substr(1)).name());
}

std::string kind_of(const std::string& key) {
  if (is_belonging(key)) {
    const std::size_t after_name = std::min(keys::belongings(account_in(key)).size(), key.size());
    return key.front() + key.substr(after_name, 1);
  }

  const bool has_kinds = key.starts_with(keys::directory()) || key.starts_with(keys::globals()) ||
                         key.starts_with(keys::notes());
  return key.substr(0, has_kinds ? 2 : 1);
}

// Where docs/queue.md says that a waiting job stands, worked out apart from Line.
std::string expected_bundle(const JobRecord& job) {
  Place place{.lane = static_cast<std::uint8_t>(2 * (kMaxPriority - job.priority)), .due = job.due};
  place.lane += job.has_started && !job.key.empty() ? 0 : 1;

  static_assert(std::has_single_bit(kBundleSize));
  place.sequence = job.has_started ? job.arrival : job.arrival | (kBundleSize - 1);
  return keys::bundle(keys::bundles(job.path(), job.key), place);
}

}  // namespace

const std::map<std::string, Auditor::Examine>& Auditor::examiners() {
  static const std::map<std::string, Examine> kByKind = {
      {kind_of(keys::entries()), &Auditor::entry},
      {kind_of(keys::members(0)), &Auditor::member},
      {kind_of(keys::moves()), &Auditor::move},
      {kind_of(keys::censuses()), &Auditor::numbers},
      {kind_of(keys::load_reports()), &Auditor::format_only<LoadReport>},
      {kind_of(keys::rebalancings()), &Auditor::numbers},
      {kind_of(keys::tier("")), &Auditor::format_only<std::uint64_t>},
      {kind_of(keys::defaults("")), &Auditor::format_only<FunctionDefaults>},
      {kind_of(keys::shards()), &Auditor::shard},
      {kind_of(keys::identity()), &Auditor::format_only<Identity>},
      {kind_of(keys::bell()), &Auditor::numbers},
      {kind_of(keys::boards()), &Auditor::board},
      {kind_of(keys::notice(keys::board(0), 0)), &Auditor::notice},
      {kind_of(keys::globals_version()), &Auditor::numbers},
      {kind_of(keys::departures()), &Auditor::numbers},
      {kind_of(keys::repair_flag()), &Auditor::flag},
      {kind_of(keys::repair("")), &Auditor::repair},
      {kind_of(keys::all_set_aside("")), &Auditor::set_aside},
      {kind_of(keys::accounts()), &Auditor::account},
      {kind_of(keys::journal("")), &Auditor::journal_page},
      {kind_of(keys::pointers()), &Auditor::pointer},
      {kind_of(keys::timer({})), &Auditor::timer},
      {kind_of(keys::load("")), &Auditor::account_load},
      {kind_of(keys::environment_settings("", "")), &Auditor::format_only<EnvironmentSettings>},
      {kind_of(keys::function_settings({})), &Auditor::format_only<FunctionSettings>},
      {kind_of(keys::functions("")), &Auditor::function},
      {kind_of(keys::all_lines("")), &Auditor::line},
      {kind_of(keys::seats({})), &Auditor::seat},
      {kind_of(keys::bundles({}, "")), &Auditor::bundle},
      {kind_of(keys::jobs("")), &Auditor::job},
      {kind_of(keys::payload_chunk({}, 0)), &Auditor::payload_chunk},
      {kind_of(keys::graves("")), &Auditor::grave},
      {kind_of(keys::calendar("", 0, 0)), &Auditor::calendar_slot},
  };
  return kByKind;
}

void Auditor::examine(const kv::KeyValue& row) {
  const absl::Cleanup remember = [&] { last_key_ = row.key; };

  const auto examiner = examiners().find(kind_of(row.key));
  require(examiner != examiners().end(), "a record is of no kind that the queue has");

  is_posting_ = true;
  if (is_belonging(row.key)) {
    const AccountRecord& owner = record_of(account_in(row.key));
    require(owner.standing != Standing::kAbsent, "a record belongs to no account");
    is_posting_ = owner.is_served();
  }
  (this->*examiner->second)(row);
}

template <class Record>
void Auditor::format_only(const kv::KeyValue& row) {
  kv::decode<Record>(row.key, row.value);
}

void Auditor::numbers(const kv::KeyValue& row) {
  ByteReader reader(row.value);
  do {
    reader.varint();
    require(reader.ok(), "a record of the queue is damaged");
  } while (!reader.at_end());
}

void Auditor::flag(const kv::KeyValue& row) {
  require(row.value.empty(), "a record of the queue is damaged");
}

void Auditor::repair(const kv::KeyValue& /*row*/) {
  throw kv::Abort("the repair of some damage has not ended, and goes on when the server starts");
}

void Auditor::set_aside(const kv::KeyValue& /*row*/) {
  throw kv::Abort("a damaged job was set aside, and stays until its ID is cancelled");
}

void Auditor::board(const kv::KeyValue& row) {
  require_key(row.key == keys::board(row.key.back()));
  numbers(row);
}

void Auditor::notice(const kv::KeyValue& row) {
  require_key(row.key.size() == keys::notice(keys::board(0), 0).size());
  kv::decode<Notice>(row.key, row.value);
}

void Auditor::entry(const kv::KeyValue& row) {
  const std::string account = row.key.substr(keys::entries().size());
  const auto entry = kv::decode<DirectoryEntry>(row.key, row.value);

  post(rule::kMembers, keys::member(entry.shard, account), +1);
  post(rule::kCensus, keys::census(entry.shard), +1);
  if (entry.moving_to) {
    const Move expected{account, entry.shard, *entry.moving_to, entry.epoch};
    post(rule::kCensus, keys::census(*entry.moving_to), +1);
    post(rule::kMoves, keys::move(account), +1, kv::encode(expected));
  }
}

void Auditor::member(const kv::KeyValue& row) {
  post(rule::kMembers, row.key, -1);
}

void Auditor::move(const kv::KeyValue& row) {
  post(rule::kMoves, row.key, -1, row.value);
}

void Auditor::shard(const kv::KeyValue& row) {
  const ShardId id = kv::decode<ShardRecord>(row.key, row.value).id;
  require_key(row.key == keys::shard(id));

  // A census is the shard's ID, and then its count.
  if (const kv::Value census = reader_.get(keys::census(id))) {
    ByteReader fields(*census);
    require(std::cmp_equal(fields.varint(), id), "a shard has another's count");
    post(rule::kCensus, keys::census(id), less(fields.varint()));
  }
}

void Auditor::account(const kv::KeyValue& row) {
  const auto record = kv::decode<AccountRecord>(row.key, row.value);
  require(record.standing > Standing::kAbsent && record.standing <= Standing::kArriving,
          "an account has no standing");
  load_shard(reader_, record.shard);

  if (record.standing == Standing::kLeaving) {
    const std::string journal = keys::journal(row.key.substr(keys::accounts().size()));
    post(rule::kJournal, journal, record.journal.end);
    post(rule::kJournal, journal, less(record.journal.first));
  }
}

void Auditor::journal_page(const kv::KeyValue& row) {
  kv::decode<JournalPage>(row.key, row.value);

  const std::string account = account_in(row.key);
  if (record_of(account).standing != Standing::kSealed) {
    post(rule::kJournal, keys::journal(account), -1);
  }
}

void Auditor::pointer(const kv::KeyValue& row) {
  const keys::Pointer pointer = keys::pointer_of(row.key);
  require_key(row.key == keys::pointer(pointer));

  if (is_indexed(pointer.path.account)) {
    post(rule::kPointers, row.key, -1);
  }
}

void Auditor::timer(const kv::KeyValue& row) {
  require_key(row.key.size() == keys::timer({}).size());

  for (const JobName& job : kv::decode<TimerRecord>(row.key, row.value).jobs) {
    if (is_indexed(job.account)) {
      post(rule::kTimers, keys::job(job) + row.key, -1, job.id);
    }
  }
}

void Auditor::account_load(const kv::KeyValue& row) {
  const auto counts = kv::decode<AccountLoad>(row.key, row.value);
  post(rule::kLeased, row.key, less(counts.leased));
  post(rule::kDead, row.key, less(counts.dead));
}

void Auditor::function(const kv::KeyValue& row) {
  const FunctionPath path = keys::line_of(row.key).path;
  require_key(row.key == keys::function(path));
  const auto record = kv::decode<FunctionRecord>(row.key, row.value);

  post(rule::kWaiting, row.key, less(record.waiting));
  post(rule::kLeased, row.key, less(record.leased));
  post(rule::kDead, row.key, less(record.dead));
  post(rule::kSeatCount, row.key, less(record.rotation.keys));
  if (const std::optional<Seat>& first = record.rotation.first) {
    post(rule::kFirstSeat, keys::seat(path, first->turn), -1, first->key);
  }
  post_line({path, ""}, record.unkeyed);

  require(record.pointer.has_value() == (record.waiting > 0),
          "a function must have a pointer exactly while it has waiting jobs");
  if (record.pointer && is_indexed(path.account)) {
    post(rule::kPointers, keys::pointer({*record.pointer, path}), +1);
    require(record.pointer->shard == record_of(path.account).shard,
            "a function's pointer is in another shard than its account");
  }
}

void Auditor::line(const kv::KeyValue& row) {
  const LineName name = keys::line_of(row.key);
  require_key(!name.key.empty() && row.key == keys::line(name.path, name.key));
  post_line(name, kv::decode<LineRecord>(row.key, row.value));
}

void Auditor::post_line(const LineName& name, const LineRecord& record) {
  post(rule::kLeased, keys::line(name.path, name.key), less(record.leased));
  for (const Place& head : record.heads) {
    post(rule::kHeads, keys::bundle(keys::bundles(name.path, name.key), head), -1);
  }
  if (record.turn && !name.key.empty()) {
    post(rule::kSeats, keys::seat(name.path, *record.turn), +1, name.key);
  }

  require(record.heads.empty() || record.turn || record.leased > 0,
          "a line has waiting jobs, and nothing that would give it a turn");
}

void Auditor::seat(const kv::KeyValue& row) {
  const FunctionPath path = keys::line_of(row.key).path;
  require_key(row.key.size() == keys::seat(path, {}).size());

  post(rule::kSeats, row.key, -1, row.value);
  post(rule::kSeatCount, keys::function(path), +1);
  if (is_first_under(keys::seats(path))) {
    post(rule::kFirstSeat, row.key, +1, row.value);
  }
}

void Auditor::bundle(const kv::KeyValue& row) {
  const LineName line = keys::line_of(row.key);
  const std::string bundles = keys::bundles(line.path, ByteReader(line.key).name());
  require_key(row.key.size() == keys::bundle(bundles, {}).size());

  if (is_first_under(keys::lane(bundles, keys::place_of(row.key).lane))) {
    post(rule::kHeads, row.key, +1);
  }

  const auto tickets = kv::decode<Bundle>(row.key, row.value);
  require(!tickets.empty(), "a bundle is empty");
  for (const Ticket& ticket : tickets) {
    post(rule::kTickets, row.key, -1, ticket.id);
  }
}

void Auditor::job(const kv::KeyValue& row) {
  const std::string account = account_in(row.key);
  const JobRecord job = decode_job(keys::job_of(row.key), row.value);

  post_stage(job);
  post(rule::kPayloads, row.key, job.payload_bytes - job.small_payload.size(), job.name.id);
  if (job.has_timer() && is_indexed(account)) {
    post(rule::kTimers, row.key + keys::timer(job.timer), +1, job.name.id);
  }

  // The calendar has two scales: milliseconds, and minutes.
  if (job.is_in_calendar) {
    const auto minute = std::chrono::floor<std::chrono::minutes>(job.due).time_since_epoch();
    post(rule::kCalendar, keys::calendar(account, 0, to_unix_ms(job.due)), +1);
    post(rule::kCalendar, keys::calendar(account, 1, minute.count()), +1);
  }
}

void Auditor::post_stage(const JobRecord& job) {
  const FunctionPath path = job.path();

  if (job.stage == Stage::kWaiting) {
    post(rule::kWaiting, keys::function(path), +1);
    post(rule::kTickets, expected_bundle(job), +1, job.name.id);
  } else if (job.stage == Stage::kLeased) {
    post(rule::kLeased, keys::load(path.account), +1);
    post(rule::kLeased, keys::function(path), +1);
    post(rule::kLeased, keys::line(path, job.key), +1);
  } else if (job.stage == Stage::kDead) {
    post(rule::kDead, keys::load(path.account), +1);
    post(rule::kDead, keys::function(path), +1);
    post(rule::kGraves, keys::grave(job), +1, job.name.id);
  }
}

void Auditor::payload_chunk(const kv::KeyValue& row) {
  const JobName job = keys::job_of_chunk(row.key);
  const std::uint8_t index = row.key.back();
  require_key(row.key == keys::payload_chunk(job, index));
  post(rule::kPayloads, keys::job(job), -std::ssize(row.value), job.id);

  require(!is_posting_ || index == 0 || last_key_ == keys::payload_chunk(job, index - 1),
          "the chunk of a payload before this one is missing");
}

void Auditor::grave(const kv::KeyValue& row) {
  post(rule::kGraves, row.key, -1, kv::decode<std::string>(row.key, row.value));
}

void Auditor::calendar_slot(const kv::KeyValue& row) {
  post(rule::kCalendar, row.key, less(kv::decode<std::int64_t>(row.key, row.value)));
}

void Auditor::post(std::string_view rule, std::string_view key, std::int64_t amount,
                   std::string_view name) {
  if (is_posting_) {
    ledger_.post(rule, key, name, amount);
  }
}

const AccountRecord& Auditor::record_of(const std::string& account) {
  if (looked_up_ != account) {
    looked_up_record_ = kv::load<AccountRecord>(reader_, keys::account(account));
    looked_up_ = account;
  }
  return looked_up_record_;
}

// An absent account should have none, which is checked in the same way.
bool Auditor::is_indexed(const std::string& account) {
  const AccountRecord& record = record_of(account);
  return record.standing == Standing::kAbsent || (record.is_served() && !record.cursor);
}

}  // namespace levee::queue
