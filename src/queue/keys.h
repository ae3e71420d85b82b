#pragma once

#include <string>
#include <string_view>

#include "queue/records.h"

// Every key of the queue. A plural gives the prefix that its singulars share, and an `_of` reads a
// part back from a key. docs/queue.md has the layout as a table.
namespace levee::queue::keys {

// For the whole database.
std::string accounts();
std::string account(std::string_view account);
std::string account_of(std::string_view account_key);
std::string defaults(std::string_view function);
std::string timer(const TimerId& id);
TimerId timer_of(std::string_view timer_key);

// For one shard: all that a move inside the database has to rewrite.
struct Pointer {
  Time due;
  FunctionPath path;
};

std::string bell(ShardId shard);
std::string pointers(ShardId shard);
std::string pointer(ShardId shard, const Pointer& pointer);
Pointer pointer_of(std::string_view pointer_key);

// For one account. These share a prefix, so a move between databases copies one range.
std::string load(std::string_view account);
std::string environment_settings(std::string_view account, std::string_view environment);
std::string function_settings(const FunctionPath& path);
std::string calendar(std::string_view account, std::uint8_t scale, std::int64_t slot);

std::string functions(std::string_view account);
std::string function(const FunctionPath& path);
std::string lines(const FunctionPath& path);
std::string line(const FunctionPath& path, std::string_view key);
std::string seats(const FunctionPath& path);
std::string seat(const FunctionPath& path, const Turn& turn);
Turn turn_of(std::string_view seat_key);

std::string bundles(const FunctionPath& path, std::string_view key);
std::string lane(std::string_view bundles, std::uint8_t lane);
std::string bundle(std::string_view bundles, const Place& place);
Place place_of(std::string_view bundle_key);

std::string jobs(std::string_view account);
std::string job(const JobName& name);
std::string payload_chunk(const JobName& name, std::uint8_t index);
std::string graves(std::string_view account);
std::string graves_at(std::string_view account, Time died_at);
std::string grave(const JobRecord& job);

}  // namespace levee::queue::keys
