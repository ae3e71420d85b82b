#include "queue/keys.h"

#include "base/bytes.h"

namespace levee::queue::keys {
namespace {

// A key's first byte.
enum class Space : char {
  kAccount = 'a',
  kBell = 'b',
  kDirectory = 'd',
  kDefaults = 'f',
  kPointer = 'p',
  kTimer = 't',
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

ByteReader tail(std::string_view key, std::size_t bytes) {
  return ByteReader(key.substr(key.size() - bytes));
}

}  // namespace

std::string accounts() {
  return finish(start(Space::kDirectory));
}

std::string account(std::string_view account) {
  return finish(start(Space::kDirectory).raw(account));
}

std::string account_of(std::string_view account_key) {
  return std::string(account_key.substr(sizeof(Space)));
}

std::string defaults(std::string_view function) {
  return finish(start(Space::kDefaults).raw(function));
}

std::string timer(const TimerId& id) {
  return finish(start(Space::kTimer).ascending(ticks(id.at)).ascending(id.number));
}

TimerId timer_of(std::string_view timer_key) {
  ByteReader reader = tail(timer_key, kTimeAndNumberBytes);
  return {read_time(reader), static_cast<std::uint64_t>(reader.ascending())};
}

std::string bell(ShardId shard) {
  return finish(start(Space::kBell).ascending(shard));
}

std::string pointers(ShardId shard) {
  return finish(start(Space::kPointer).ascending(shard));
}

std::string pointer(ShardId shard, const Pointer& pointer) {
  ByteWriter& writer = start(Space::kPointer).ascending(shard).ascending(ticks(pointer.due));
  const FunctionPath& path = pointer.path;
  return finish(writer.name(path.account).name(path.environment).name(path.function));
}

Pointer pointer_of(std::string_view pointer_key) {
  ByteReader reader(pointer_key.substr(sizeof(Space) + sizeof(ShardId)));
  Pointer pointer{.due = read_time(reader)};
  pointer.path.account = reader.name();
  pointer.path.environment = reader.name();
  pointer.path.function = reader.name();
  return pointer;
}

std::string load(std::string_view account) {
  return finish(start(account, Kind::kLoad));
}

std::string environment_settings(std::string_view account, std::string_view environment) {
  return finish(start(account, Kind::kEnvironmentSettings).raw(environment));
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

std::string lines(const FunctionPath& path) {
  return finish(start(path, Kind::kLine));
}

std::string line(const FunctionPath& path, std::string_view key) {
  return finish(start(path, Kind::kLine).raw(key));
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

std::string payload_chunk(const JobName& name, std::uint8_t index) {
  return finish(start(name.account, Kind::kPayload).name(name.id).byte(index));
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

}  // namespace levee::queue::keys
