#include "queue/operations/inspection.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include "base/bytes.h"
#include "base/text.h"
#include "kv/codec.h"
#include "queue/directory/directory.h"
#include "queue/storage/delayed_counts.h"
#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kMaxRowsPerPage = 20'000;
constexpr std::size_t kMaxListedJobBytes =
    kMaxPayloadBytes + kMaxProgressBytes + kMaxAfter * kMaxNameBytes;

// Walks the keys under `prefix` from the request's cursor, but not before `first`. `add` may add
// the row to the page, and returns false if the page has no room for more.
template <class Item>
Result<Page<Item>> read_page(
    kv::Reader& reader, const std::string& prefix, const std::string& first,
    const PageRequest& request,
    const std::function<bool(const kv::KeyValue&, std::vector<Item>&)>& add) {
  const std::string start = LEVEE_TRY(start_of_page(request));

  Page<Item> page;
  std::size_t rows = 0;
  bool has_room = true;

  reader.for_each(
      {prefix + std::max(start, first), prefix_end(prefix)}, [&](const kv::KeyValue& row) {
        if (!has_room || std::ssize(page.items) == request.limit || ++rows > kMaxRowsPerPage) {
          page.cursor = absl::WebSafeBase64Escape(row.key.substr(prefix.size()));
          return false;
        }
        has_room = add(row, page.items);
        return true;
      });
  return page;
}

Account placed(std::string id, const DirectoryEntry& entry, const std::vector<Shard>& shards) {
  return {.id = std::move(id),
          .shard = entry.shard,
          .moving_to = entry.moving_to,
          .tier = listed_shard(shards, entry.destination()).record.tier};
}

Result<Page<Account>> read_entry_page(kv::Reader& reader, const std::vector<Shard>& shards,
                                      const PageRequest& request) {
  const std::string prefix = keys::entries();
  const auto add = [&](const kv::KeyValue& row, std::vector<Account>& accounts) {
    if (const auto entry = kv::try_decode<DirectoryEntry>(row.value)) {
      accounts.push_back(placed(row.key.substr(prefix.size()), *entry, shards));
    }
    return true;
  };
  return read_page<Account>(reader, prefix, "", request, add);
}

// Each account's record of one kind, in one round trip.
std::vector<kv::Value> get_for_accounts(kv::Reader& reader, std::span<Account* const> accounts,
                                        std::string (*key_of)(std::string_view account)) {
  std::vector<std::string> record_keys;
  record_keys.reserve(accounts.size());
  for (const Account* const account : accounts) {
    record_keys.push_back(key_of(account->id));
  }
  return reader.get_many(record_keys);
}

// Removes the accounts whose record in the directory's own database shows that they aren't wanted.
template <class Record>
void keep_if_may_match(kv::Reader& reader, std::vector<Account>& accounts,
                       std::string (*key_of)(std::string_view account),
                       bool (*is_wanted)(const Record&)) {
  std::vector<std::string> record_keys;
  record_keys.reserve(accounts.size());
  for (const Account& account : accounts) {
    record_keys.push_back(key_of(account.id));
  }
  const std::vector<kv::Value> values = reader.get_many(record_keys);

  std::vector<Account> kept;
  for (std::size_t index = 0; index < accounts.size(); ++index) {
    Account& account = accounts[index];
    const kv::Value& value = values[index];
    const std::optional<Record> record = value ? kv::try_decode<Record>(*value) : Record{};
    const bool is_here = account.tier == kDefaultName && !account.moving_to;
    if (!is_here || !record || is_wanted(*record)) {
      kept.push_back(std::move(account));
    }
  }
  accounts = std::move(kept);
}

void keep_if_may_match(kv::Reader& reader, std::vector<Account>& accounts,
                       const AccountQuery& query) {
  std::erase_if(accounts, [&](const Account& account) { return !query.matches_id(account.id); });
  if (query.only_with_dead_jobs) {
    keep_if_may_match<AccountJobCounts>(
        reader, accounts, keys::job_counts,
        [](const AccountJobCounts& counts) { return counts.dead > 0; });
  }
  if (query.only_paused) {
    keep_if_may_match<AccountRecord>(
        reader, accounts, keys::account,
        [](const AccountRecord& record) { return record.settings.paused; });
  }
}

Result<Page<Account>> locate_matching_accounts(kv::Reader& reader, const std::vector<Shard>& shards,
                                               const AccountQuery& query) {
  const PageRequest& request = query.page;

  Page<Account> page{.cursor = request.cursor};
  for (std::size_t rows = 0; rows < kMaxRowsPerPage; rows += kMaxBatch) {
    Page<Account> batch = LEVEE_TRY(read_entry_page(reader, shards, {kMaxBatch, page.cursor}));
    keep_if_may_match(reader, batch.items, query);
    std::ranges::move(batch.items, std::back_inserter(page.items));
    page.cursor = std::move(batch.cursor);
    if (page.cursor.empty() || std::ssize(page.items) >= request.limit) {
      break;
    }
  }

  if (std::ssize(page.items) > request.limit) {
    page.cursor = absl::WebSafeBase64Escape(page.items[request.limit].id);
    page.items.resize(request.limit);
  }
  return page;
}

// Sets the counts of accounts that are in the order of their IDs.
void count_jobs_of(kv::Reader& reader, std::span<Account* const> accounts, Time now,
                   Readahead readahead) {
  // An account's delayed counts, in two ranges, and then its functions.
  constexpr std::size_t kRangesPerAccount = 3;

  std::vector<kv::KeyRange> ranges;
  ranges.reserve(kRangesPerAccount * accounts.size());
  for (Account* const account : accounts) {
    account->counts = {};
    std::ranges::move(DelayedCounts::ranges_after(account->id, now), std::back_inserter(ranges));
    ranges.push_back(kv::KeyRange::starting_with(keys::functions(account->id)));
  }

  scan_ranges(reader, ranges, readahead, [&](std::size_t range, const kv::KeyValue& row) {
    Counts& counts = accounts[range / kRangesPerAccount]->counts;
    if (range % kRangesPerAccount == kRangesPerAccount - 1) {
      const auto function = kv::decode<FunctionRecord>(row.key, row.value);
      counts.ready += function.waiting;
      counts.leased += function.leased;
      counts.dead += function.dead;
      counts.blocked += function.blocked;
    } else {
      const auto delayed = kv::decode<std::int64_t>(row.key, row.value);
      counts.scheduled += delayed;
      counts.ready -= delayed;
    }
  });
}

}  // namespace

bool JobFilter::matches(const JobRecord& job) const {
  return (environment.empty() || environment == job.environment) &&
         (function.empty() || function == job.function) && (key.empty() || key == job.key);
}

bool AccountQuery::matches_id(std::string_view id) const {
  const auto lower = [](char letter) { return absl::ascii_tolower(letter); };
  return search.empty() || !std::ranges::search(id, search, {}, lower, lower).empty();
}

bool AccountQuery::matches(const Account& account) const {
  return (!only_with_dead_jobs || account.counts.dead > 0) &&
         (!only_paused || account.settings.paused) && matches_id(account.id);
}

Result<> check(const AccountQuery& query) {
  LEVEE_TRY(check_range("limit", query.page.limit, 1, kMaxBatch));
  return query.search.empty() ? Result<>() : check_name("search", query.search);
}

Result<> check(const JobFilter& filter) {
  for (const auto& [field, name] :
       {std::pair{"environment", &filter.environment}, std::pair{"function", &filter.function},
        std::pair{"key", &filter.key}}) {
    if (!name->empty()) {
      LEVEE_TRY(check_name(field, *name));
    }
  }
  return {};
}

Result<std::string> start_of_page(const PageRequest& request) {
  LEVEE_TRY(check_range("limit", request.limit, 1, kMaxBatch));

  std::string start;
  if (!absl::WebSafeBase64Unescape(request.cursor, &start) || start.size() > kv::kMaxKeyBytes / 2) {
    return invalid("cursor must come from the page before, got {}", quote(request.cursor));
  }
  return start;
}

FunctionSettings read_function_settings(kv::Reader& reader, const FunctionPath& path) {
  const auto own = kv::load<FunctionSettings>(reader, keys::function_settings(path));
  return kv::load<FunctionDefaults>(reader, keys::defaults(path.function)).applied_to(own);
}

Result<Job> read_job(kv::Reader& reader, const JobName& name, Time now) {
  std::optional<JobRecord> job = load_job(reader, name);
  if (!job || !job->is_shown()) {
    return no_such_job(reader, name);
  }

  const FunctionSettings settings = read_function_settings(reader, job->path());
  return to_client_job(reader, std::move(*job), settings, now);
}

Result<Page<Job>> read_jobs(kv::Reader& reader, const JobQuery& query, Time now) {
  const bool wants_dead = query.state == JobState::kDead;
  const std::string prefix =
      wants_dead ? keys::dead_index(query.account) : keys::jobs(query.account);

  std::map<FunctionPath, FunctionSettings> settings;
  std::size_t bytes = 0;

  const auto add = [&](const kv::KeyValue& row, std::vector<Job>& jobs) {
    JobRecord job =
        wants_dead
            ? load_listed_job(reader, {query.account, kv::decode<std::string>(row.key, row.value)})
            : decode_job(keys::job_of(row.key), row.value);

    const bool is_in_state = query.state ? state_of(job, now) == query.state : !job.has_ended();
    if (is_in_state && job.is_shown() && query.filter.matches(job)) {
      const auto [known, is_new] = settings.try_emplace(job.path());
      if (is_new) {
        known->second = read_function_settings(reader, known->first);
      }
      bytes += reply_bytes(job);
      jobs.push_back(to_client_job(reader, std::move(job), known->second, now));
    }
    return bytes + kMaxListedJobBytes <= kMaxReplyBytes;
  };

  const std::string after_revoked_leases(1, kRevokedLeaseMark + 1);
  return read_page<Job>(reader, prefix, wants_dead ? "" : after_revoked_leases, query.page, add);
}

Account locate_account(kv::Reader& reader, const std::string& id, std::int64_t shard_capacity) {
  const std::vector<Shard> shards = read_shards(reader);
  if (const kv::Value entry = reader.get(keys::entry(id))) {
    return placed(id, kv::decode<DirectoryEntry>(keys::entry(id), *entry), shards);
  }

  const std::optional<ShardId> shard =
      pick_shard(shards, entry_group_of(shards, kDefaultName), id, shard_capacity);
  return {.id = id,
          .shard = shard.value_or(shards.size() + 1),
          .tier = std::string(kDefaultName),
          .is_unknown = true};
}

Result<Page<Account>> locate_accounts(kv::Reader& reader, const AccountQuery& query) {
  const std::vector<Shard> shards = read_shards(reader);
  const bool has_filter = query.only_with_dead_jobs || query.only_paused || !query.search.empty();
  return has_filter ? locate_matching_accounts(reader, shards, query)
                    : read_entry_page(reader, shards, query.page);
}

void describe_account(kv::Reader& reader, Account& account, Time now) {
  account.settings = kv::load<AccountRecord>(reader, keys::account(account.id)).settings;
  count_jobs_of(reader, std::array{&account}, now, Readahead::kOff);
}

std::vector<Account*> describe_accounts(kv::Reader& reader, std::span<Account* const> accounts,
                                        Time now, Readahead readahead) {
  const std::vector<kv::Value> repairs = get_for_accounts(reader, accounts, keys::repair);
  const std::vector<kv::Value> records = get_for_accounts(reader, accounts, keys::account);

  std::vector<Account*> served;
  std::vector<Account*> others;
  for (std::size_t index = 0; index < accounts.size(); ++index) {
    const auto record = kv::try_decode<AccountRecord>(records[index].value_or(""));
    if (!repairs[index] && record && record->is_served()) {
      accounts[index]->settings = record->settings;
      served.push_back(accounts[index]);
    } else {
      others.push_back(accounts[index]);
    }
  }

  count_jobs_of(reader, served, now, readahead);
  return others;
}

}  // namespace levee::queue
