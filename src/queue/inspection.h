#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "queue/job.h"
#include "queue/kv.h"
#include "queue/records.h"

// Questions about the queue, answered from a snapshot. They never hold up a write.
namespace levee::queue {

struct Counts {
  std::int64_t scheduled = 0;
  std::int64_t ready = 0;
  std::int64_t leased = 0;
  std::int64_t dead = 0;

  bool operator==(const Counts&) const = default;
};

struct Account {
  std::string id;
  ShardId shard = kFirstShard;
  AccountSettings settings;
  Counts counts;
};

// An empty part matches every job.
struct JobFilter {
  std::string environment;
  std::string function;
  std::string key;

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

struct AccountQuery {
  bool only_with_dead_jobs = false;
  PageRequest page;
};

Result<> check(const JobFilter& filter);

// The settings in force, defaults included.
FunctionSettings read_function_settings(Reader& reader, const FunctionPath& path);

Result<Job> read_job(Reader& reader, const JobName& name, Time now);

// Dead jobs come in the order in which they died, and all others by ID.
Result<Page<Job>> read_jobs(Reader& reader, const JobQuery& query, Time now);

// An account that was never written to has the default settings and no jobs.
Account read_account(Reader& reader, const std::string& id, Time now);
Result<Page<Account>> read_accounts(Reader& reader, const AccountQuery& query, Time now);

}  // namespace levee::queue
