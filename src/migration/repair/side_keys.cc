#include "migration/repair/side_keys.h"

#include <set>
#include <utility>

#include "base/text.h"
#include "messages/policy/orphans.h"
#include "messages/spaces.h"

namespace levee::migration {

using messages::MessageStore;
using messages::SideKey;
using messages::SideRecord;

namespace {

// What a store has under one key.
using FoundRecord = std::optional<SideRecord>;

Result<std::vector<SideKey>> distinct_side_keys(const v1::WrittenKeys& keys) {
  std::set<SideKey> distinct;
  for (const v1::WrittenKeys::SideKey& key : keys.side_keys()) {
    const std::optional<messages::Space> space = messages::to_space(key.space());
    if (!space) {
      return fail(Code::kFailedPrecondition,
                  "the migration's note on {} names the unknown space {}", quote(keys.channel()),
                  key.space());
    }
    distinct.insert({{*space, key.scope(), key.group()}, key.key()});
  }
  return std::vector(distinct.begin(), distinct.end());
}

// As `find_side`, but most writes have no side records, and then the store isn't asked.
Task<Result<std::vector<FoundRecord>>> find_if_any(MessageStore& store,
                                                   std::span<const SideKey> keys) {
  if (keys.empty()) {
    co_return std::vector<FoundRecord>();
  }
  co_return co_await store.find_side(keys);
}

bool has_value(const FoundRecord& found, const std::optional<std::string>& value) {
  return found ? found->value == value : !value;
}

void add_if_live(const FoundRecord& found, std::vector<SideRecord>& records) {
  if (found && found->value) {
    records.push_back(*found);
  }
}

// These records only call for work that is safe to do again, so a surplus one does no harm.
bool may_be_surplus(const SideKey& key) {
  return messages::is_transient(key.list.space) || key == messages::redo_key(key.list.scope) ||
         key == messages::uncounted_replies_record().key;
}

// An overwrite needs no high version, and with this one any later write wins.
SideRecord weakest_marker(const SideKey& key) {
  return {.key = key, .version = messages::Version{0}};
}

}  // namespace

void add_side_key(v1::WrittenKeys& keys, const SideKey& key) {
  v1::WrittenKeys::SideKey& added = *keys.add_side_keys();
  added.set_space(std::to_underlying(key.list.space));
  added.set_scope(key.list.scope);
  added.set_group(key.list.group);
  added.set_key(key.key);
}

Task<Result<std::vector<SideRecord>>> fetch_side(MessageStore& store, const v1::WrittenKeys& keys) {
  const std::vector<SideKey> wanted = LEVEE_CO_TRY(distinct_side_keys(keys));
  std::vector<FoundRecord> found = LEVEE_CO_TRY(co_await find_if_any(store, wanted));

  std::vector<SideRecord> records;
  for (FoundRecord& record : found) {
    if (record) {
      records.push_back(std::move(*record));
    }
  }
  co_return records;
}

Task<Result<>> add_side_suspects(MessageStore& other, std::span<const SideRecord> records,
                                 v1::WrittenKeys& suspect) {
  std::vector<SideKey> keys;
  keys.reserve(records.size());
  for (const SideRecord& record : records) {
    keys.push_back(record.key);
  }

  const std::vector<FoundRecord> theirs = LEVEE_CO_TRY(co_await find_if_any(other, keys));
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (!has_value(theirs[index], records[index].value)) {
      add_side_key(suspect, keys[index]);
    }
  }
  co_return Result<>();
}

bool is_side_difference(const std::optional<SideRecord>& in_primary,
                        const std::optional<SideRecord>& in_secondary, Time since) {
  if (!in_primary) {
    return in_secondary && in_secondary->value && !may_be_surplus(in_secondary->key);
  }
  if (has_value(in_secondary, in_primary->value)) {
    return false;
  }

  const bool is_behind = !in_secondary || in_secondary->version < in_primary->version;
  if (is_behind && time_of(in_primary->version) > since) {
    return false;
  }
  if (!in_primary->value) {
    return !may_be_surplus(in_primary->key);
  }

  // A transient record can outlive its removal in one store, and not in the other.
  const bool was_removed = !is_behind && !in_secondary->value;
  return !was_removed || !messages::is_transient(in_primary->key.list.space);
}

Task<Result<std::vector<SideKey>>> side_difference(MessageStore& primary, MessageStore& secondary,
                                                   const v1::WrittenKeys& keys,
                                                   const ErasureFilter& erasures, Time since) {
  const std::vector<SideKey> wanted = LEVEE_CO_TRY(distinct_side_keys(keys));
  const auto in_secondary = LEVEE_CO_TRY(co_await find_if_any(secondary, wanted));
  const auto in_primary = LEVEE_CO_TRY(co_await find_if_any(primary, wanted));

  // A key differs if either store has a live record there that is still needed.
  messages::ChannelWrites live{.channel = keys.channel()};
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    if (is_side_difference(in_primary[index], in_secondary[index], since)) {
      add_if_live(in_primary[index], live.side);
      add_if_live(in_secondary[index], live.side);
    }
  }
  LEVEE_CO_TRY(co_await erasures.take_erased({&live, 1}));
  LEVEE_CO_TRY(co_await messages::take_orphans(primary, live.side));

  std::set<SideKey> differing;
  for (const SideRecord& record : live.side) {
    differing.insert(record.key);
  }
  co_return std::vector(differing.begin(), differing.end());
}

// An overwrite can replace a live write that arrived just before it. So a key is overwritten again
// if it has changed in the primary meanwhile, and the secondary lacks that change.
Task<Result<>> repair_side(MessageStore& primary, MessageStore& secondary,
                           const v1::WrittenKeys& keys) {
  constexpr int kMaxRounds = 16;
  std::vector<SideKey> wanted = LEVEE_CO_TRY(distinct_side_keys(keys));
  const std::vector<FoundRecord> found = LEVEE_CO_TRY(co_await find_if_any(primary, wanted));

  std::vector<SideRecord> records;
  records.reserve(wanted.size());
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    records.push_back(found[index].value_or(weakest_marker(wanted[index])));
  }

  for (int round = 0; round < kMaxRounds && !records.empty(); ++round) {
    LEVEE_CO_TRY(co_await secondary.overwrite_side(records));
    const auto in_primary = LEVEE_CO_TRY(co_await primary.find_side(wanted));
    const auto in_secondary = LEVEE_CO_TRY(co_await secondary.find_side(wanted));

    const std::vector<SideRecord> written = std::exchange(records, {});
    wanted.clear();
    for (std::size_t index = 0; index < written.size(); ++index) {
      SideRecord latest = in_primary[index].value_or(weakest_marker(written[index].key));
      const bool is_behind = !in_secondary[index] || in_secondary[index]->version < latest.version;
      if (is_behind && latest != written[index]) {
        wanted.push_back(latest.key);
        records.push_back(std::move(latest));
      }
    }
  }

  if (!records.empty()) {
    co_return fail(Code::kUnavailable, "a side record of {} changes faster than it can be repaired",
                   quote(keys.channel()));
  }
  co_return Result<>();
}

}  // namespace levee::migration
