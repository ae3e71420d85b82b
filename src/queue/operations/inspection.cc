#include "queue/operations/inspection.h"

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

// Walks the keys under `prefix` from the request's cursor, but not before `first`. `add` may add
// the row to the page, and returns false if the page has no room for more.
template <class Item>
Result<Page<Item>> read_page(
    kv::Reader& reader, const std::string& prefix, const std::string& first,
    const PageRequest& request,
    const std::function<bool(const kv::KeyValue&, std::vector<Item>&)>& add) {
  LEVEE_TRY(check_range("limit", request.limit, 1, kMaxBatch));

  std::string start;
  if (!absl::WebSafeBase64Unescape(request.cursor, &start) || start.size() > kv::kMaxKeyBytes / 2) {
    return invalid("cursor must come from the page before, got {}", quote(request.cursor));
  }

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

}  // namespace

bool JobFilter::matches(const JobRecord& job) const {
  return (environment.empty() || environment == job.environment) &&
         (function.empty() || function == job.function) && (key.empty() || key == job.key);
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

FunctionSettings read_function_settings(kv::Reader& reader, const FunctionPath& path) {
  const auto own = kv::load<FunctionSettings>(reader, keys::function_settings(path));
  return kv::load<FunctionDefaults>(reader, keys::defaults(path.function)).applied_to(own);
}

Result<Job> read_job(kv::Reader& reader, const JobName& name, Time now) {
  std::optional<JobRecord> job = load_job(reader, name);
  if (!job) {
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
    if (is_in_state && query.filter.matches(job)) {
      const auto [known, is_new] = settings.try_emplace(job.path());
      if (is_new) {
        known->second = read_function_settings(reader, known->first);
      }
      bytes += reply_bytes(job);
      jobs.push_back(to_client_job(reader, std::move(job), known->second, now));
    }
    return bytes + kMaxPayloadBytes <= kMaxReplyBytes;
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
  return {.id = id, .shard = shard.value_or(shards.size() + 1), .tier = std::string(kDefaultName)};
}

Result<Page<Account>> locate_accounts(kv::Reader& reader, const AccountQuery& query) {
  const std::vector<Shard> shards = read_shards(reader);
  const std::string prefix = keys::entries();

  const auto add = [&](const kv::KeyValue& row, std::vector<Account>& accounts) {
    const auto entry = kv::try_decode<DirectoryEntry>(row.value);
    if (!entry) {
      return true;
    }
    Account account = placed(row.key.substr(prefix.size()), *entry, shards);

    const bool is_here = account.tier == kDefaultName && !account.moving_to;
    const auto may_have_dead_jobs = [&] {
      const auto counts = kv::try_load<AccountJobCounts>(reader, keys::job_counts(account.id));
      return !is_here || !counts || counts->dead > 0;
    };
    if (!query.only_with_dead_jobs || may_have_dead_jobs()) {
      accounts.push_back(std::move(account));
    }
    return true;
  };
  return read_page<Account>(reader, prefix, "", query.page, add);
}

void describe_account(kv::Reader& reader, Account& account, Time now) {
  const std::string& id = account.id;
  account.settings = kv::load<AccountRecord>(reader, keys::account(id)).settings;

  Counts& counts = account.counts;
  counts = {};
  reader.for_each(kv::KeyRange::starting_with(keys::functions(id)), [&](const kv::KeyValue& row) {
    const auto function = kv::decode<FunctionRecord>(row.key, row.value);
    counts.ready += function.waiting;
    counts.leased += function.leased;
    counts.dead += function.dead;
    return true;
  });

  counts.scheduled = DelayedCounts::count_after(reader, id, now);
  counts.ready -= counts.scheduled;
}

}  // namespace levee::queue
