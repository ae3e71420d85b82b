#include "migration/repair/written_keys.h"

#include <algorithm>
#include <map>
#include <set>

#include "migration/repair/side_keys.h"

namespace levee::migration {

using messages::ChannelWrites;
using messages::MessageId;
using messages::MessageStore;
using messages::Row;
using messages::Version;

namespace {

constexpr std::size_t kChangesAtOnce = 1000;

void add_nonce(v1::WrittenKeys& keys, const messages::Nonce& nonce) {
  v1::WrittenKeys::Nonce& added = *keys.add_nonces();
  added.set_author_id(nonce.author_id);
  added.set_text(nonce.text);
}

Task<Result<>> fetch_changes(MessageStore& store, const v1::WrittenKeys& keys,
                             ChannelWrites& found) {
  std::set<Version> wanted;
  for (const std::int64_t version : keys.change_versions()) {
    wanted.insert(Version{version});
  }

  while (!wanted.empty()) {
    const std::size_t limit = std::min(wanted.size(), kChangesAtOnce);
    const auto records = LEVEE_CO_TRY(
        co_await store.read_changes(found.channel, predecessor(*wanted.begin()), limit));
    std::ranges::copy_if(records, std::back_inserter(found.changes),
                         [&](const auto& record) { return wanted.contains(record.version); });

    const Version through = records.size() < limit ? messages::kAfterAll : records.back().version;
    wanted.erase(wanted.begin(), wanted.upper_bound(through));
  }
  co_return Result<>();
}

// The store's records under these keys, but for side records.
Task<Result<ChannelWrites>> fetch(MessageStore& store, const v1::WrittenKeys& keys) {
  ChannelWrites found{.channel = keys.channel()};

  std::set<MessageId> unique;
  for (const std::int64_t id : keys.ids()) {
    unique.insert(MessageId{id});
  }
  if (const std::vector ids(unique.begin(), unique.end()); !ids.empty()) {
    auto rows = LEVEE_CO_TRY(co_await store.find(found.channel, ids));
    for (std::optional<Row>& row : rows) {
      if (row) {
        found.rows.push_back(std::move(*row));
      }
    }
  }

  std::vector<messages::Nonce> nonces;
  for (const v1::WrittenKeys::Nonce& nonce : keys.nonces()) {
    nonces.push_back({nonce.author_id(), nonce.text()});
  }
  if (!nonces.empty()) {
    const auto ids = LEVEE_CO_TRY(co_await store.find_nonces(found.channel, nonces));
    for (std::size_t index = 0; index < ids.size(); ++index) {
      if (ids[index]) {
        found.nonces.push_back({nonces[index], *ids[index]});
      }
    }
  }

  LEVEE_CO_TRY(co_await fetch_changes(store, keys, found));
  const MessageId purged = LEVEE_CO_TRY(co_await store.purged_before(found.channel));
  found.purge_before = purged == messages::kBeforeAll ? std::nullopt : std::optional(purged);
  co_return found;
}

// `rows` are in order of ID.
const Row* row_with(const std::vector<Row>& rows, std::int64_t id) {
  const auto found =
      std::ranges::lower_bound(rows, id, {}, [](const Row& row) { return number(row.message.id); });
  return found != rows.end() && number(found->message.id) == id ? &*found : nullptr;
}

}  // namespace

v1::WrittenKeys written_keys_of(const ChannelWrites& writes) {
  v1::WrittenKeys keys;
  keys.set_channel(writes.channel);
  for (const Row& row : writes.rows) {
    keys.add_ids(number(row.message.id));
  }
  for (const messages::ChangeRecord& change : writes.changes) {
    keys.add_change_versions(number(change.version));
  }
  for (const messages::NonceRecord& record : writes.nonces) {
    add_nonce(keys, record.nonce);
  }
  for (const messages::SideRecord& record : writes.side) {
    add_side_key(keys, record.key);
  }
  return keys;
}

bool look_the_same(const Row* one, const Row* other) {
  const auto is_live = [](const Row* row) { return row != nullptr && !row->deleted; };
  return is_live(one) && is_live(other) ? one->message == other->message
                                        : is_live(one) == is_live(other);
}

Task<Result<>> catch_up(MessageStore& from, MessageStore& to, const v1::WrittenKeys& keys,
                        const ErasureFilter& erasures) {
  ChannelWrites writes = LEVEE_CO_TRY(co_await fetch(from, keys));
  writes.side = LEVEE_CO_TRY(co_await fetch_side(from, keys));

  // A purge is costly to apply, and nearly always there already.
  if (writes.purge_before &&
      writes.purge_before <= LEVEE_CO_TRY(co_await to.purged_before(writes.channel))) {
    writes.purge_before.reset();
  }

  LEVEE_CO_TRY(co_await erasures.drop_erased({&writes, 1}, to));
  co_return writes.empty() ? Result<>() : co_await to.apply({&writes, 1});
}

Task<Result<std::optional<v1::WrittenKeys>>> difference(MessageStore& primary,
                                                        MessageStore& secondary,
                                                        const v1::WrittenKeys& keys,
                                                        const ErasureFilter& erasures, Time since,
                                                        Time now) {
  const ChannelWrites in_secondary = LEVEE_CO_TRY(co_await fetch(secondary, keys));
  ChannelWrites in_primary = LEVEE_CO_TRY(co_await fetch(primary, keys));
  const auto erased = LEVEE_CO_TRY(co_await erasures.take_erased({&in_primary, 1}));

  v1::WrittenKeys differing;
  differing.set_channel(keys.channel());
  for (const std::int64_t id : keys.ids()) {
    // Such a row has landed late, and the erasure has yet to give it a marker in both stores.
    const bool is_erased = !erased.empty() && row_with(erased.front().rows, id) != nullptr;
    if (!is_erased &&
        !look_the_same(row_with(in_primary.rows, id), row_with(in_secondary.rows, id))) {
      differing.add_ids(id);
    }
  }

  // Past their retention, each store drops these in its own time.
  for (const messages::ChangeRecord& change : in_primary.changes) {
    const auto found = std::ranges::lower_bound(in_secondary.changes, change.version, {},
                                                &messages::ChangeRecord::version);
    const bool is_there = found != in_secondary.changes.end() && *found == change;
    if (!is_there && time_of(change.version) > now - messages::kChangeRetention) {
      differing.add_change_versions(number(change.version));
    }
  }

  std::map<messages::Nonce, MessageId> nonces;
  for (const auto& [nonce, id] : in_secondary.nonces) {
    nonces[nonce] = id;
  }
  for (const auto& [nonce, id] : in_primary.nonces) {
    if (nonces[nonce] != id && time_of(id) > now - messages::kNonceRetention) {
      add_nonce(differing, nonce);
    }
  }

  const auto side_keys =
      LEVEE_CO_TRY(co_await side_difference(primary, secondary, keys, erasures, since));
  for (const messages::SideKey& key : side_keys) {
    add_side_key(differing, key);
  }

  const bool agree = differing.ids().empty() && differing.change_versions().empty() &&
                     differing.nonces().empty() && differing.side_keys().empty() &&
                     in_primary.purge_before == in_secondary.purge_before;
  co_return agree ? std::nullopt : std::optional(std::move(differing));
}

Task<Result<>> repair(MessageStore& primary, MessageStore& secondary, const v1::WrittenKeys& keys,
                      const ErasureFilter& erasures, Time now) {
  LEVEE_CO_TRY(co_await catch_up(primary, secondary, keys, erasures));
  LEVEE_CO_TRY(co_await repair_side(primary, secondary, keys));
  ChannelWrites in_primary = LEVEE_CO_TRY(co_await fetch(primary, keys));

  // An overwrite can replace a live write that arrived just before it. So this repeats until the
  // primary's rows no longer change.
  while (true) {
    std::vector<Row> rows;
    for (const std::int64_t id : keys.ids()) {
      const Row* row = row_with(in_primary.rows, id);
      const Row absent{.message = {.id = MessageId{id}, .version = messages::first_id_at(now)},
                       .deleted = true};
      rows.push_back(row != nullptr ? *row : absent);
    }
    LEVEE_CO_TRY(co_await secondary.overwrite(keys.channel(), rows));

    ChannelWrites reread = LEVEE_CO_TRY(co_await fetch(primary, keys));
    if (reread.rows == in_primary.rows) {
      co_return Result<>();
    }
    in_primary = std::move(reread);
  }
}

}  // namespace levee::migration
