#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kv/kv.h"
#include "queue/job.h"
#include "queue/storage/range_scan.h"
#include "queue/storage/records.h"

// Read-only queries, answered from a snapshot. They never delay a write.
namespace levee::queue {

struct Counts {
  std::int64_t scheduled = 0;
  std::int64_t ready = 0;
  std::int64_t leased = 0;
  std::int64_t dead = 0;
  std::int64_t blocked = 0;

  bool operator==(const Counts&) const = default;
};

struct Account {
  std::string id;
  ShardId shard = 0;
  std::optional<ShardId> moving_to;
  std::string tier;  // During a move, the one that it is going to.
  AccountSettings settings;
  Counts counts;
  bool is_unknown = false;  // It has never had a job or a setting.
};

// An empty part matches every job.
struct JobFilter {
  std::string environment;
  std::string function;
  std::string key;

  bool is_empty() const { return environment.empty() && function.empty() && key.empty(); }
  bool matches(const JobRecord& job) const;
};

struct PageRequest {
  std::int64_t limit = 100;
  std::string cursor;  // Empty for the first page.
};

// The work for a page is bounded, so one can be short, or empty, and still have a cursor.
template <class Item>
struct Page {
  std::vector<Item> items;
  std::string cursor;  // Empty when nothing more follows.
};

struct JobQuery {
  std::string account;
  std::optional<JobState> state;  // Without one, all jobs that have not ended.
  JobFilter filter;
  PageRequest page;
};

struct RedriveRequest {
  std::string account;
  std::vector<std::string> ids;  // Empty for every dead job that the filter matches.
  JobFilter filter;
  std::optional<Time> died_before;
  std::optional<std::int64_t> limit;
  bool is_dry_run = false;
};

// What a redrive would revive. As its `limit` and `died_before`, these keep it to those jobs.
struct RedrivePreview {
  std::int64_t jobs = 0;
  Time died_before;
};

// It selects the jobs that have not ended, and that match all that is given.
struct CancelRequest {
  std::string account;
  std::vector<std::string> ids;
  std::optional<JobState> state;
  JobFilter filter;
  bool all = false;  // It must be true if, and only if, none of those three is given.

  // Spares the jobs that were enqueued after this, or entered the `state` ready or dead after it.
  std::optional<Time> as_of;
  std::optional<std::int64_t> limit;
};

// What a bulk cancel would cancel. As its `limit` and `as_of`, these keep it to those jobs.
struct CancelPreview {
  std::int64_t jobs = 0;
  Time as_of;
};

struct ScheduleQuery {
  std::string account;
  std::optional<Time> from;  // For `next_runs`. Without one, now.
  PageRequest page;
};

// The jobs of one function name, in all environments.
struct FunctionSummary {
  std::string id;
  Counts counts;
  Duration oldest_ready{0};  // For how long a job has been ready. 0 if none is.
  bool paused = false;
};

struct FunctionQuery {
  std::string account;  // Empty for all.
  PageRequest page;
};

struct AccountQuery {
  bool only_with_dead_jobs = false;
  bool only_paused = false;
  std::string search;  // A part of the ID. The case of ASCII letters doesn't matter.
  PageRequest page;

  bool matches_id(std::string_view id) const;
  bool matches(const Account& account) const;
};

Result<> check(const JobFilter& filter);
Result<> check(const AccountQuery& query);

// Checks the request, and decodes its cursor from URL-safe Base64.
Result<std::string> start_of_page(const PageRequest& request);

// The settings in force, defaults included.
FunctionSettings read_function_settings(kv::Reader& reader, const FunctionPath& path);

Result<Job> read_job(kv::Reader& reader, const JobName& name, Time now);

// Dead jobs come in the order in which they died, and all others by ID.
Result<Page<Job>> read_jobs(kv::Reader& reader, const JobQuery& query, Time now);

// These ask the directory, and leave settings and counts out. An account that was never written to
// is shown in the shard that it would go to. A page may hold accounts that the query doesn't want.
Account locate_account(kv::Reader& reader, const std::string& id, std::int64_t shard_capacity);
Result<Page<Account>> locate_accounts(kv::Reader& reader, const AccountQuery& query);

// Adds the settings and the counts, from the account's own database.
void describe_account(kv::Reader& reader, Account& account, Time now);

// The same for accounts that the directory lists, in the order of their IDs. Returns those that
// this database doesn't serve, which it leaves as they are.
std::vector<Account*> describe_accounts(kv::Reader& reader, std::span<Account* const> accounts,
                                        Time now, Readahead readahead);

}  // namespace levee::queue
