#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kv/kv.h"
#include "queue/storage/records.h"

// Every key of the queue. A function with a plural or collective name returns the prefix of those
// keys, and one that ends in `_of` reads a part back from a key. docs/queue.md has the layout as a
// table.
namespace levee::queue::keys {

kv::KeyRange all();

// The directory, which only the default tier's database has.
std::string directory();
std::string entries();
std::string entry(std::string_view account);
std::string account_counts();
std::string account_count(ShardId shard);
std::string members(ShardId shard);
std::string member(ShardId shard, std::string_view account);
std::string moves();
std::string move(std::string_view account);
std::string load_reports();
std::string load_report(std::uint64_t server, ShardId shard);
std::string rebalancings();
std::string tier(std::string_view tier);

// The globals, which are changed in that database and copied to the others.
std::string globals();
std::string defaults(std::string_view function);
std::string shards();
std::string shard(ShardId shard);
ShardId shard_of(std::string_view shard_key);

// Each database's records about itself.
std::string metadata();
std::string format();
std::string identity();
std::string wake_key();
std::string wake_logs();
std::string wake_log(std::uint8_t number);
std::string notice(std::string_view log_key, std::uint8_t index);
std::string globals_version();
std::string departures();
std::string repair_flag();  // It exists while any repair is under way.
std::string assignment();
std::string assignment_version();
std::string heartbeats();
std::string heartbeat(std::uint64_t server);

std::string repair(std::string_view account);

// A function's limits over all accounts, and how many of their slots each of its paths holds.
std::string shared_limits();
std::string shared_limit(std::string_view function);
std::string all_shared_slots();
std::string shared_slots(std::string_view function);
std::string shared_slot(const FunctionPath& path);
FunctionPath path_of_slot(std::string_view slot_key);

std::string timers();
std::string timer(const TimerId& id);
TimerId timer_of(std::string_view timer_key);

std::string accounts();
std::string account(std::string_view account);
std::string dirty_log(std::string_view account);
std::string dirty_log_page(std::string_view account, std::int64_t number);

// A shard's index has one pointer for each function with waiting jobs, ordered by due time.
// Pointers are all that a move inside the database has to rewrite.
struct Pointer {
  PointerPosition position;
  FunctionPath path;
};

std::string pointers();
std::string pointers_in(ShardId shard);
std::string pointer(const Pointer& pointer);
Pointer pointer_of(std::string_view pointer_key);

// An account's data. These keys share a prefix, so a move between databases copies one range.
std::string all_account_data();
std::string account_data(std::string_view account);
std::optional<std::string> owner_of(std::string_view key);  // None for any other key.
std::string job_counts(std::string_view account);
std::string environment_settings(std::string_view account, std::string_view environment);
std::string all_function_settings(std::string_view account);
std::string function_settings(const FunctionPath& path);

std::string delayed_counts(std::string_view account, std::uint8_t scale, std::int64_t interval);
std::string delayed_count(const FunctionPath& path, std::uint8_t scale, std::int64_t interval);
FunctionPath path_of_delayed_count(std::string_view count_key);

std::string functions(std::string_view account);
std::string function(const FunctionPath& path);
std::string all_key_queues(std::string_view account);
std::string key_queues(const FunctionPath& path);
std::string key_queue(const FunctionPath& path, std::string_view key);
KeyQueueName key_queue_of(std::string_view key_queue_or_function_key);
std::string key_turns(const FunctionPath& path);
std::string key_turn(const FunctionPath& path, const Turn& turn);
Turn turn_of(std::string_view turn_key);

std::string all_bundles(std::string_view account);
std::string bundles(const FunctionPath& path, std::string_view key);
std::string lane(std::string_view bundles, std::uint8_t lane);
std::string bundle(std::string_view bundles, const BundlePosition& position);
BundlePosition position_of(std::string_view bundle_key);

std::string jobs(std::string_view account);
std::string job(const JobName& name);
JobName job_of(std::string_view job_key);
std::string payloads(std::string_view account);
std::string payload_chunks(const JobName& name);
std::string payload_chunk(const JobName& name, std::uint8_t index);
JobName job_of_chunk(std::string_view chunk_key);
std::string dead_index(std::string_view account);
std::string dead_index_at(std::string_view account, Time died_at);
std::string dead_index_entry(const JobRecord& job);

std::string debounce_index(std::string_view account);
std::string debounce_entry(const FunctionPath& path, std::string_view debounce_key);

std::string all_edges(std::string_view account);
std::string edges(std::string_view account, std::uint64_t prerequisite);
std::string edge(const Edge& edge);
Edge edge_of(std::string_view edge_key);

std::string schedules(std::string_view account);
std::string schedule(const ScheduleName& name);
ScheduleName schedule_of(std::string_view schedule_key);

std::string tasks(std::string_view account);
std::string task(const TaskName& name);
TaskName task_of(std::string_view task_key);

// Where the record or a payload chunk of a damaged job is kept.
std::string all_set_aside(std::string_view account);
std::string set_aside(std::string_view original_key);

}  // namespace levee::queue::keys
