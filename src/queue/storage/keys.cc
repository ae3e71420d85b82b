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
  kDirtyLog = 'j',
  kSharedLimit = 'l',
  kMetadata = 'n',
  kOwnership = 'o',
  kPointer = 'p',
  kRepair = 'r',
  kSharedSlot = 's',
  kTimer = 't',
};

// The second byte, in the spaces that have several kinds of record.
enum class InDirectory : char {
  kEntry = 'a',
  kAccountCount = 'c',
  kLoadReport = 'l',
  kMove = 'm',
  kRebalancings = 'r',
  kMember = 's',
  kTier = 't',
};
enum class InGlobals : char { kDefaults = 'f', kShard = 's' };
enum class InMetadata : char {
  kAssignment = 'a',
  kWakeKey = 'b',
  kWakeLog = 'c',
  kDepartures = 'd',
  kFormat = 'f',
  kHeartbeat = 'h',
  kIdentity = 'i',
  kNotice = 'n',
  kRepairFlag = 'r',
  kAssignmentVersion = 's',
  kVersion = 'v',
};

// The byte after the account's name.
enum class Kind : char {
  kBundle = 'b',
  kDelayedCounts = 'c',
  kEdge = 'd',
  kEnvironmentSettings = 'e',
  kFunction = 'f',
  kDeadIndex = 'g',
  kSchedule = 'h',
  kJob = 'j',
  kTask = 'k',
  kKeyQueue = 'l',
  kDebounceIndex = 'n',
  kPayload = 'p',
  kKeyTurn = 'r',
  kFunctionSettings = 's',
  kJobCounts = 'u',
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

ByteWriter& start(InMetadata kind) {
  return start(Space::kMetadata).byte(std::to_underlying(kind));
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

kv::KeyRange all() {
  return {"", "\xff"};
}

std::string directory() {
  return finish(start(Space::kDirectory));
}

std::string entries() {
  return finish(start(InDirectory::kEntry));
}

std::string entry(std::string_view account) {
  return finish(start(InDirectory::kEntry).raw(account));
}

std::string account_counts() {
  return finish(start(InDirectory::kAccountCount));
}

std::string account_count(ShardId shard) {
  return finish(start(InDirectory::kAccountCount).ascending(shard));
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

std::string metadata() {
  return finish(start(Space::kMetadata));
}

std::string format() {
  return finish(start(InMetadata::kFormat));
}

std::string identity() {
  return finish(start(InMetadata::kIdentity));
}

std::string wake_key() {
  return finish(start(InMetadata::kWakeKey));
}

std::string wake_logs() {
  return finish(start(InMetadata::kWakeLog));
}

std::string wake_log(std::uint8_t number) {
  return finish(start(InMetadata::kWakeLog).byte(number));
}

std::string notice(std::string_view log_key, std::uint8_t index) {
  return finish(start(InMetadata::kNotice).byte(log_key.back()).byte(index));
}

std::string globals_version() {
  return finish(start(InMetadata::kVersion));
}

std::string departures() {
  return finish(start(InMetadata::kDepartures));
}

std::string repair_flag() {
  return finish(start(InMetadata::kRepairFlag));
}

std::string assignment() {
  return finish(start(InMetadata::kAssignment));
}

std::string assignment_version() {
  return finish(start(InMetadata::kAssignmentVersion));
}

std::string heartbeats() {
  return finish(start(InMetadata::kHeartbeat));
}

std::string heartbeat(std::uint64_t server) {
  return finish(start(InMetadata::kHeartbeat).ascending(server));
}

std::string repair(std::string_view account) {
  return finish(start(Space::kRepair).raw(account));
}

std::string shared_limits() {
  return finish(start(Space::kSharedLimit));
}

std::string shared_limit(std::string_view function) {
  return finish(start(Space::kSharedLimit).raw(function));
}

std::string all_shared_slots() {
  return finish(start(Space::kSharedSlot));
}

std::string shared_slots(std::string_view function) {
  return finish(start(Space::kSharedSlot).name(function));
}

std::string shared_slot(const FunctionPath& path) {
  return finish(
      start(Space::kSharedSlot).name(path.function).name(path.account).raw(path.environment));
}

FunctionPath path_of_slot(std::string_view slot_key) {
  ByteReader reader(slot_key.substr(sizeof(Space)));
  FunctionPath path;
  path.function = reader.name();
  path.account = reader.name();
  path.environment = reader.rest();
  return path;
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

std::string dirty_log(std::string_view account) {
  return finish(start(Space::kDirtyLog).name(account));
}

std::string dirty_log_page(std::string_view account, std::int64_t number) {
  return finish(start(Space::kDirtyLog).name(account).ascending(number));
}

std::string pointers() {
  return finish(start(Space::kPointer));
}

std::string pointers_in(ShardId shard) {
  return finish(start(Space::kPointer).ascending(shard));
}

std::string pointer(const Pointer& pointer) {
  const auto& [position, path] = pointer;
  ByteWriter& writer =
      start(Space::kPointer).ascending(position.shard).ascending(ticks(position.due));
  return finish(writer.name(path.account).name(path.environment).name(path.function));
}

Pointer pointer_of(std::string_view pointer_key) {
  ByteReader reader(pointer_key.substr(sizeof(Space)));
  Pointer pointer{.position = {reader.ascending(), read_time(reader)}};
  pointer.path.account = reader.name();
  pointer.path.environment = reader.name();
  pointer.path.function = reader.name();
  return pointer;
}

std::string all_account_data() {
  return finish(start(Space::kAccount));
}

std::optional<std::string> owner_of(std::string_view key) {
  ByteReader reader(key);
  return key.starts_with(all_account_data()) ? std::optional(read_owner(reader)) : std::nullopt;
}

std::string account_data(std::string_view account) {
  return finish(start(Space::kAccount).name(account));
}

std::string job_counts(std::string_view account) {
  return finish(start(account, Kind::kJobCounts));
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

std::string delayed_counts(std::string_view account, std::uint8_t scale, std::int64_t interval) {
  return finish(start(account, Kind::kDelayedCounts).byte(scale).ascending(interval));
}

std::string delayed_count(const FunctionPath& path, std::uint8_t scale, std::int64_t interval) {
  ByteWriter& writer = start(path.account, Kind::kDelayedCounts).byte(scale).ascending(interval);
  return finish(writer.name(path.environment).raw(path.function));
}

FunctionPath path_of_delayed_count(std::string_view count_key) {
  ByteReader reader(count_key);
  FunctionPath path;
  path.account = read_owner(reader);
  reader.raw(sizeof(std::uint8_t) + sizeof(std::int64_t));
  path.environment = reader.name();
  path.function = reader.rest();
  return path;
}

std::string functions(std::string_view account) {
  return finish(start(account, Kind::kFunction));
}

std::string function(const FunctionPath& path) {
  return finish(start(path, Kind::kFunction));
}

std::string all_key_queues(std::string_view account) {
  return finish(start(account, Kind::kKeyQueue));
}

std::string key_queues(const FunctionPath& path) {
  return finish(start(path, Kind::kKeyQueue));
}

std::string key_queue(const FunctionPath& path, std::string_view key) {
  return finish(start(path, Kind::kKeyQueue).raw(key));
}

KeyQueueName key_queue_of(std::string_view key_queue_or_function_key) {
  ByteReader reader(key_queue_or_function_key);
  KeyQueueName key_queue;
  key_queue.path.account = read_owner(reader);
  key_queue.path.environment = reader.name();
  key_queue.path.function = reader.name();
  key_queue.key = reader.rest();
  return key_queue;
}

std::string key_turns(const FunctionPath& path) {
  return finish(start(path, Kind::kKeyTurn));
}

std::string key_turn(const FunctionPath& path, const Turn& turn) {
  return finish(start(path, Kind::kKeyTurn).ascending(ticks(turn.at)).ascending(turn.sequence));
}

Turn turn_of(std::string_view turn_key) {
  ByteReader reader = tail(turn_key, kTimeAndNumberBytes);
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

std::string bundle(std::string_view bundles, const BundlePosition& position) {
  ByteWriter& writer = fresh_writer().raw(bundles).byte(position.lane);
  return finish(writer.ascending(ticks(position.due)).ascending(position.sequence));
}

BundlePosition position_of(std::string_view bundle_key) {
  ByteReader reader = tail(bundle_key, sizeof(BundlePosition::lane) + kTimeAndNumberBytes);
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

std::string dead_index(std::string_view account) {
  return finish(start(account, Kind::kDeadIndex));
}

std::string dead_index_at(std::string_view account, Time died_at) {
  return finish(start(account, Kind::kDeadIndex).ascending(ticks(died_at)));
}

std::string dead_index_entry(const JobRecord& job) {
  ByteWriter& writer = start(job.name.account, Kind::kDeadIndex).ascending(ticks(job.timer.at));
  return finish(writer.ascending(job.arrival).raw(job.name.id));
}

std::string debounce_index(std::string_view account) {
  return finish(start(account, Kind::kDebounceIndex));
}

std::string debounce_entry(const FunctionPath& path, std::string_view debounce_key) {
  return finish(start(path, Kind::kDebounceIndex).raw(debounce_key));
}

std::string all_edges(std::string_view account) {
  return finish(start(account, Kind::kEdge));
}

std::string edges(std::string_view account, std::uint64_t prerequisite) {
  return finish(start(account, Kind::kEdge).ascending(prerequisite));
}

std::string edge(const Edge& edge) {
  ByteWriter& writer = start(edge.dependent_name.account, Kind::kEdge).ascending(edge.prerequisite);
  return finish(writer.name(edge.dependent_name.id).ascending(edge.dependent));
}

Edge edge_of(std::string_view edge_key) {
  ByteReader reader(edge_key);
  Edge edge;
  edge.dependent_name.account = read_owner(reader);
  edge.prerequisite = reader.ascending();
  edge.dependent_name.id = reader.name();
  edge.dependent = reader.ascending();
  if (!reader.ok() || !reader.at_end()) {
    throw damaged_key(edge_key);
  }
  return edge;
}

std::string schedules(std::string_view account) {
  return finish(start(account, Kind::kSchedule));
}

std::string schedule(const ScheduleName& name) {
  return finish(start(name.account, Kind::kSchedule).raw(name.id));
}

ScheduleName schedule_of(std::string_view schedule_key) {
  ByteReader reader(schedule_key);
  return {read_owner(reader), std::string(reader.rest())};
}

std::string tasks(std::string_view account) {
  return finish(start(account, Kind::kTask));
}

std::string task(const TaskName& name) {
  return finish(start(name.account, Kind::kTask).byte(std::to_underlying(name.kind)).raw(name.id));
}

TaskName task_of(std::string_view task_key) {
  ByteReader reader(task_key);
  return {read_owner(reader), static_cast<TaskKind>(reader.byte()), std::string(reader.rest())};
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
