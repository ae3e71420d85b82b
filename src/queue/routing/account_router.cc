#include "queue/routing/account_router.h"

#include "base/text.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxCachedAccounts = 1'000'000;

// A hand-over takes milliseconds, unless one of its two databases is down.
constexpr Duration kLookupTimeout = 30s;
constexpr Duration kHandOverPoll = 10ms;

// New jobs are delayed but never refused. Otherwise a target that is down would stop a healthy
// source.
constexpr Duration kMaxThrottle = 1s;

// The next tier by name, wrapping around.
std::string tier_after(const std::vector<Shard>& shards, const std::string& tier) {
  std::set<std::string> names{tier};
  for (const Shard& shard : shards) {
    names.insert(shard.record.tier);
  }

  const auto next = names.upper_bound(tier);
  return next == names.end() ? *names.begin() : *next;
}

// The tier to ask next for each account. One that is moving is at one end or the other, and one
// whose entry is damaged may be anywhere.
Result<std::map<std::string, std::string>> next_tiers(kv::Reader& directory,
                                                      const AccountRouter::Refusals& refusals) {
  std::vector<std::string> entry_keys;
  for (const auto& [account, refused_by] : refusals) {
    entry_keys.push_back(keys::entry(account));
  }
  const std::vector<kv::Value> entries = directory.get_many(entry_keys);
  const std::vector<Shard> shards = read_shards(directory);

  std::map<std::string, std::string> tiers;
  for (const auto& [account, refused_by] : refusals) {
    const kv::Value& stored = entries[tiers.size()];
    if (!stored) {
      tiers[account] = kDefaultName;
      continue;
    }

    const auto entry = kv::try_decode<DirectoryEntry>(*stored);
    if (!entry) {
      tiers[account] = tier_after(shards, refused_by->name());
      continue;
    }

    const std::string& source = listed_shard(shards, entry->shard).record.tier;
    const std::string& target = listed_shard(shards, entry->destination()).record.tier;
    tiers[account] = source == refused_by->name() ? target : source;
  }
  return tiers;
}

}  // namespace

CommitLoop& AccountRouter::guess(const std::string& account) {
  const auto cached = cache_.find(account);
  return cached == cache_.end() ? tiers_.default_tier() : *cached->second;
}

bool AccountRouter::may_throttle(const Lookup& lookup) {
  return std::chrono::abs(tiers_.clock().now() - lookup.began) < kMaxThrottle;
}

Task<> AccountRouter::wait_for_moves() {
  mover_.wake();
  co_await mover_.wait_for_progress(kHandOverPoll);
}

Task<Result<>> AccountRouter::refresh_cache(const Refusals& refusals, Lookup& lookup) {
  if (tiers_.clock().now() - lookup.began > kLookupTimeout) {
    co_return fail(Code::kUnavailable,
                   "account {} is under repair, or its hand-over to another database is stuck",
                   quote(refusals.begin()->first));
  }

  // Both ends have refused. Whoever was moving the account may have crashed.
  if (++lookup.retries % 2 == 0) {
    co_await wait_for_moves();
  }

  const auto tiers = LEVEE_CO_TRY(co_await read_from<std::map<std::string, std::string>>(
      tiers_.default_tier(),
      [&](kv::Reader& directory) { return next_tiers(directory, refusals); }));

  if (cache_.size() >= kMaxCachedAccounts) {
    cache_.clear();
  }
  for (const auto& [account, name] : tiers) {
    const Result<CommitLoop*> tier = tiers_.find(name);
    if (!tier) {
      co_return fail(Code::kUnavailable, "account {} is out of reach: {}", quote(account),
                     tier.error().message);
    }

    if ((*tier)->has_directory()) {
      cache_.erase(account);
    } else {
      cache_[account] = *tier;
    }
  }
  co_return Result<>();
}

Task<Result<>> AccountRouter::write(const std::string& account, CommitLoop::Step step,
                                    StepOrigin origin) {
  co_return co_await find(account, [&](CommitLoop& tier, bool& is_served) {
    return tier.submit(
        [&](RoundState& round) {
          is_served = round.serves(account);
          if (is_served) {
            step(round);
          }
        },
        origin);
  });
}

Task<Result<>> AccountRouter::read(const std::string& account, kv::Kv::Query query) {
  bool has_met_damage = false;
  const Result<> result = co_await find(account, [&](CommitLoop& tier, bool& is_served) {
    return tier.kv().read([&](kv::Reader& reader) {
      try {
        is_served = serves(reader, account, tier.has_directory());
        if (is_served) {
          query(reader);
        }
      } catch (const kv::Damage&) {
        has_met_damage = true;
        throw;
      }
    });
  });
  if (!has_met_damage) {
    co_return result;
  }

  // A round that meets the same damage has it repaired, and then runs the query again.
  co_return co_await write(account, [&](RoundState& round) {
    round.save();
    query(round.transaction());
  });
}

Task<Result<>> AccountRouter::find(const std::string& account, Visit visit) {
  Lookup lookup = begin_lookup();

  while (true) {
    CommitLoop& tier = guess(account);
    bool is_served = false;
    if (Result<> visited = co_await visit(tier, is_served); !visited) {
      forget(account);
      co_return visited;
    }
    if (is_served) {
      co_return Result<>();
    }

    const Refusals refusals{{account, &tier}};
    LEVEE_CO_TRY(co_await refresh_cache(refusals, lookup));
  }
}

}  // namespace levee::queue
