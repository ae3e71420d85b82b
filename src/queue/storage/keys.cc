#include "queue/storage/keys.h"

#include "base/bytes.h"
#include "kv/damage.h"

namespace levee::queue::keys {
namespace {

// A key's first byte.
enum class Space : char {
  kAccount = 'a',
  kDirectory = 'd',
  kGlobal = 'g',
  kJournal = 'j',
  kNote = 'n',
  kOwnership = 'o',
  kPointer = 'p',
  kRepair = 'r',
  kTimer = 't',
};

// The second byte, in the spaces that have several kinds of record.
enum class InDirectory : char {
  kEntry = 'a',
  kCensus = 'c',
  kLoadReport = 'l',
  kMove = 'm',
  kRebalancings = 'r',
  kMember = 's',
  kTier = 't',
};
enum class InGlobals : char { kDefaults = 'f', kShard = 's' };
enum class InNotes : char {
  kBell = 'b',
  kBoard = 'c',
  kDepartures = 'd',
  kIdentity = 'i',
  kNotice = 'n',
  kRepairFlag = 'r',
  kVersion = 'v',
};

// The byte after the account's name.
enum class Kind : char {
  kBundle = 'b',
  kCalendar = 'c',
  kEnvironmentSettings = 'e',
  kFunction = 'f',
  kGrave = 'g',
  kJob = 'j',
  kLine = 'l',
  kPayload = 'p',
  kSeat = 'r',
  kFunctionSettings = 's',
  kLoad = 'u',
  kSetAside = 'x',
};

constexpr std::size_t kTimeAndNumberBytes = 2 * sizeof(std::int64_t);

// Reused, so that a key is allocated once, at its final size.
ByteWriter& fresh_writer() {
  thread_local ByteWriter writer;
  writer.clear();
  return writer;
}

std::string finish(const ByteWriter& writer) {
  return std::string(writer.view());
}

ByteWriter& start(Space space) {
  return fresh_writer().byte(std::to_underlying(space));
}

ByteWriter& start(InDirectory kind) {
  return start(Space::kDirectory).byte(std::to_underlying(kind));
}

ByteWriter& start(InGlobals kind) {
  return start(Space::kGlobal).byte(std::to_underlying(kind));
}

ByteWriter& start(InNotes kind) {
  return start(Space::kNote).byte(std::to_underlying(kind));
}

ByteWriter& start(std::string_view account, Kind kind) {
  return start(Space::kAccount).name(account).byte(std::to_underlying(kind));
}

ByteWriter& start(const FunctionPath& path, Kind kind) {
  return start(path.account, kind).name(path.environment).name(path.function);
}

std::int64_t ticks(Time time) {
  return time.time_since_epoch().count();
}

Time read_time(ByteReader& reader) {
  return Time(Duration(reader.ascending()));
}

kv::Damage damaged_key(std::string_view key) {
  return kv::Damage(std::string(key), "a key of the queue is damaged");
}

ByteReader tail(std::string_view key, std::size_t bytes) {
  if (key.size() < bytes) {
    throw damaged_key(key);
  }
  return ByteReader(key.substr(key.size() - bytes));
}

// Reads the start of a key that belongs to an account, up to and with its kind.
std::string read_owner(ByteReader& reader) {
  reader.raw(sizeof(Space));
  std::string account(reader.name());
  reader.raw(sizeof(Kind));
  return account;
}

}  // namespace

std::string directory() {
  return finish(start(Space::kDirectory));
}

std::string entries() {
  return finish(start(InDirectory::kEntry));
}

std::string entry(std::string_view account) {
  return finish(start(InDirectory::kEntry).raw(account));
}

std::string censuses() {
  return finish(start(InDirectory::kCensus));
}

std::string census(ShardId shard) {
  return finish(start(InDirectory::kCensus).ascending(shard));
}

std::string members(ShardId shard) {
  return finish(start(InDirectory::kMember).ascending(shard));
}

std::string member(ShardId shard, std::string_view account) {
  return finish(start(InDirectory::kMember).ascending(shard).raw(account));
}

std::string moves() {
  return finish(start(InDirectory::kMove));
}

std::string move(std::string_view account) {
  return finish(start(InDirectory::kMove).raw(account));
}

std::string load_reports() {
  return finish(start(InDirectory::kLoadReport));
}

std::string load_report(std::uint64_t server, ShardId shard) {
  return finish(start(InDirectory::kLoadReport).ascending(server).ascending(shard));
}

std::string rebalancings() {
  return finish(start(InDirectory::kRebalancings));
}

std::string tier(std::string_view tier) {
  return finish(start(InDirectory::kTier).raw(tier));
}

std::string globals() {
  return finish(start(Space::kGlobal));
}

std::string defaults(std::string_view function) {
  return finish(start(InGlobals::kDefaults).raw(function));
}

std::string shards() {
  return finish(start(InGlobals::kShard));
}

std::string shard(ShardId shard) {
  return finish(start(InGlobals::kShard).ascending(shard));
}

ShardId shard_of(std::string_view shard_key) {
  return tail(shard_key, sizeof(ShardId)).ascending();
}

std::string notes() {
  return finish(start(Space::kNote));
}

std::string identity() {
  return finish(start(InNotes::kIdentity));
}

std::string bell() {
  return finish(start(InNotes::kBell));
}

std::string boards() {
  return finish(start(InNotes::kBoard));
}

std::string board(std::uint8_t number) {
  return finish(start(InNotes::kBoard).byte(number));
}

std::string notice(std::string_view board_key, std::uint8_t slot) {
  return finish(start(InNotes::kNotice).byte(board_key.back()).byte(slot));
}

std::string globals_version() {
  return finish(start(InNotes::kVersion));
}

std::string departures() {
  return finish(start(InNotes::kDepartures));
}

std::string repair_flag() {
  return finish(start(InNotes::kRepairFlag));
}

std::string repair(std::string_view account) {
  return finish(start(Space::kRepair).raw(account));
}

std::string timers() {
  return finish(start(Space::kTimer));
}

std::string timer(const TimerId& id) {
  return finish(start(Space::kTimer).ascending(ticks(id.at)).ascending(id.number));
}

TimerId timer_of(std::string_view timer_key) {
  if (timer_key.size() != sizeof(Space) + kTimeAndNumberBytes) {
    throw damaged_key(timer_key);
  }

  ByteReader reader = tail(timer_key, kTimeAndNumberBytes);
  return {read_time(reader), static_cast<std::uint64_t>(reader.ascending())};
}

std::string accounts() {
  return finish(start(Space::kOwnership));
}

std::string account(std::string_view account) {
  return finish(start(Space::kOwnership).raw(account));
}

std::string journal(std::string_view account) {
  return finish(start(Space::kJournal).name(account));
}

std::string journal_page(std::string_view account, std::int64_t number) {
  return finish(start(Space::kJournal).name(account).ascending(number));
}

std::string pointers() {
  return finish(start(Space::kPointer));
}

std::string pointer(const Pointer& pointer) {
  const auto& [listing, path] = pointer;
  ByteWriter& writer =
      start(Space::kPointer).ascending(listing.shard).ascending(ticks(listing.due));
  return finish(writer.name(path.account).name(path.environment).name(path.function));
}

Pointer pointer_of(std::string_view pointer_key) {
  ByteReader reader(pointer_key.substr(sizeof(Space)));
  Pointer pointer{.listing = {reader.ascending(), read_time(reader)}};
  pointer.path.account = reader.name();
  pointer.path.environment = reader.name();
  pointer.path.function = reader.name();
  return pointer;
}

std::string all_belongings() {
  return finish(start(Space::kAccount));
}

std::optional<std::string> owner_of(std::string_view key) {
  ByteReader reader(key);
  return key.starts_with(all_belongings()) ? std::optional(read_owner(reader)) : std::nullopt;
}

std::string belongings(std::string_view account) {
  return finish(start(Space::kAccount).name(account));
}

std::string load(std::string_view account) {
  return finish(start(account, Kind::kLoad));
}

std::string environment_settings(std::string_view account, std::string_view environment) {
  return finish(start(account, Kind::kEnvironmentSettings).raw(environment));
}

std::string all_function_settings(std::string_view account) {
  return finish(start(account, Kind::kFunctionSettings));
}

std::string function_settings(const FunctionPath& path) {
  return finish(start(path, Kind::kFunctionSettings));
}

std::string calendar(std::string_view account, std::uint8_t scale, std::int64_t slot) {
  return finish(start(account, Kind::kCalendar).byte(scale).ascending(slot));
}

std::string functions(std::string_view account) {
  return finish(start(account, Kind::kFunction));
}

std::string function(const FunctionPath& path) {
  return finish(start(path, Kind::kFunction));
}

std::string all_lines(std::string_view account) {
  return finish(start(account, Kind::kLine));
}

std::string lines(const FunctionPath& path) {
  return finish(start(path, Kind::kLine));
}

std::string line(const FunctionPath& path, std::string_view key) {
  return finish(start(path, Kind::kLine).raw(key));
}

LineName line_of(std::string_view line_or_function_key) {
  ByteReader reader(line_or_function_key);
  LineName line;
  line.path.account = read_owner(reader);
  line.path.environment = reader.name();
  line.path.function = reader.name();
  line.key = reader.rest();
  return line;
}

std::string seats(const FunctionPath& path) {
  return finish(start(path, Kind::kSeat));
}

std::string seat(const FunctionPath& path, const Turn& turn) {
  return finish(start(path, Kind::kSeat).ascending(ticks(turn.at)).ascending(turn.sequence));
}

Turn turn_of(std::string_view seat_key) {
  ByteReader reader = tail(seat_key, kTimeAndNumberBytes);
  return {read_time(reader), reader.ascending()};
}

std::string all_bundles(std::string_view account) {
  return finish(start(account, Kind::kBundle));
}

std::string bundles(const FunctionPath& path, std::string_view key) {
  return finish(start(path, Kind::kBundle).name(key));
}

std::string lane(std::string_view bundles, std::uint8_t lane) {
  return finish(fresh_writer().raw(bundles).byte(lane));
}

std::string bundle(std::string_view bundles, const Place& place) {
  ByteWriter& writer = fresh_writer().raw(bundles).byte(place.lane);
  return finish(writer.ascending(ticks(place.due)).ascending(place.sequence));
}

Place place_of(std::string_view bundle_key) {
  ByteReader reader = tail(bundle_key, sizeof(Place::lane) + kTimeAndNumberBytes);
  return {reader.byte(), read_time(reader), reader.ascending()};
}

std::string jobs(std::string_view account) {
  return finish(start(account, Kind::kJob));
}

std::string job(const JobName& name) {
  return finish(start(name.account, Kind::kJob).raw(name.id));
}

JobName job_of(std::string_view job_key) {
  ByteReader reader(job_key);
  return {read_owner(reader), std::string(reader.rest())};
}

std::string payloads(std::string_view account) {
  return finish(start(account, Kind::kPayload));
}

std::string payload_chunks(const JobName& name) {
  return finish(start(name.account, Kind::kPayload).name(name.id));
}

std::string payload_chunk(const JobName& name, std::uint8_t index) {
  return finish(start(name.account, Kind::kPayload).name(name.id).byte(index));
}

JobName job_of_chunk(std::string_view chunk_key) {
  ByteReader reader(chunk_key);
  return {read_owner(reader), std::string(reader.name())};
}

std::string graves(std::string_view account) {
  return finish(start(account, Kind::kGrave));
}

std::string graves_at(std::string_view account, Time died_at) {
  return finish(start(account, Kind::kGrave).ascending(ticks(died_at)));
}

std::string grave(const JobRecord& job) {
  ByteWriter& writer = start(job.name.account, Kind::kGrave).ascending(ticks(job.timer.at));
  return finish(writer.ascending(job.arrival).raw(job.name.id));
}

std::string all_set_aside(std::string_view account) {
  return finish(start(account, Kind::kSetAside));
}

std::string set_aside(std::string_view original_key) {
  ByteReader reader(original_key.substr(sizeof(Space)));
  const std::string_view account = reader.name();
  return finish(start(account, Kind::kSetAside).raw(reader.rest()));
}

}  // namespace levee::queue::keys
