#include "engines/opensearch/writes.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "base/tenant.h"
#include "engines/opensearch/bulk.h"
#include "engines/opensearch/layout.h"
#include "engines/opensearch/selection.h"

namespace levee::opensearch {
namespace {

using search::ChannelUpdate;
using UpdateSpan = std::span<const ChannelUpdate>;

// Each range takes three of the 1,024 clauses that OpenSearch allows in a query.
constexpr std::size_t kMaxRangesInQuery = 200;

// The versions that are about to be written, by the names of their entries.
using ComingVersions = absl::flat_hash_map<std::string, std::int64_t>;

// Removes the selection, except for entries that a coming write will replace. Those stay, so that
// searches find them throughout.
Result<> remove_selection(const Endpoint& alias, const Selection& selection,
                          const ComingVersions& coming, Bulk& bulk) {
  LEVEE_TRY(refresh(alias));
  return scan(alias, selection, {.reads_fields = true}, [&](const Entry& entry) {
    const auto& [channel, id] = entry.position;
    const auto next = coming.find(entry_name(channel, id));
    const bool is_replaced = next != coming.end() && next->second >= number(entry.version);
    return is_replaced ? Result<>() : bulk.remove(channel, id, entry.version);
  });
}

// The longest start of `updates` whose ranges can all be removed first, with one query.
UpdateSpan first_batch(UpdateSpan updates) {
  absl::flat_hash_set<std::string_view> channels;
  std::size_t ranges = 0;

  for (std::size_t index = 0; index < updates.size(); ++index) {
    const bool is_repeated = !channels.insert(updates[index].channel).second;
    if (updates[index].replaced && (is_repeated || ++ranges > kMaxRangesInQuery)) {
      return updates.first(index);
    }
  }
  return updates;
}

Result<> remove_replaced(const Endpoint& alias, UpdateSpan batch, Bulk& bulk) {
  json::array ranges;
  ComingVersions coming;
  for (const ChannelUpdate& update : batch) {
    if (!update.replaced) {
      continue;
    }

    ranges.emplace_back(all_of(
        {field_is("channel", update.channel), id_within(without_checkpoint(*update.replaced))}));
    for (const search::Document& document : update.added) {
      coming[entry_name(update.channel, document.id)] = entry_version(document.version);
    }
  }

  if (ranges.empty()) {
    return {};
  }
  return remove_selection(alias, {account_of(batch.front().channel), any_of(std::move(ranges))},
                          coming, bulk);
}

// An edited message's entry is only overwritten. A refresh could come between a removal and that,
// and hide the message until the next one.
Result<> remove_deleted(const ChannelUpdate& update, Bulk& bulk) {
  absl::flat_hash_map<messages::MessageId, messages::Version> coming;
  for (const search::Document& document : update.added) {
    coming[document.id] = document.version;
  }

  for (const search::Deletion& deletion : update.deleted) {
    const auto next = coming.find(deletion.id);
    if (next == coming.end() || next->second < deletion.version) {
      LEVEE_TRY(bulk.remove(update.channel, deletion.id, deletion.version));
    }
  }
  return {};
}

Result<> write_batch(const Endpoint& alias, UpdateSpan batch, Bulk& bulk) {
  LEVEE_TRY(remove_replaced(alias, batch, bulk));

  for (const ChannelUpdate& update : batch) {
    LEVEE_TRY(remove_deleted(update, bulk));
    for (const search::Document& document : update.added) {
      LEVEE_TRY(bulk.put(update.channel, document.id, document.version,
                         message_entry(update.channel, document)));
    }
  }
  return bulk.flush();
}

// Checkpoints all have one version, so the last to be written wins.
Result<> write_checkpoint(std::string_view channel, std::string_view checkpoint, Bulk& bulk) {
  return checkpoint.empty()
             ? bulk.remove(channel, kCheckpointId, {})
             : bulk.put(channel, kCheckpointId, {}, checkpoint_entry(channel, checkpoint));
}

}  // namespace

Result<> apply_updates(const Endpoint& alias, UpdateSpan updates) {
  Bulk bulk(alias);
  for (UpdateSpan rest = updates; !rest.empty();) {
    const UpdateSpan batch = first_batch(rest);
    LEVEE_TRY(write_batch(alias, batch, bulk));
    rest = rest.subspan(batch.size());
  }

  // The writes of one request fail one by one, so checkpoints wait for a request of their own.
  for (const ChannelUpdate& update : updates) {
    if (update.checkpoint) {
      LEVEE_TRY(write_checkpoint(update.channel, *update.checkpoint, bulk));
    }
  }
  return bulk.flush();
}

// Checkpoints are below every cutoff, and have no author.
Result<> erase_subject(const Endpoint& alias, const messages::Subject& subject,
                       messages::Version cutoff) {
  LEVEE_CHECK(subject.is_valid());

  std::string_view account = subject.account;
  json::array required;
  required.emplace_back(id_within({.newest = cutoff}));
  if (subject.user) {
    required.emplace_back(field_is("author", author_term(*subject.user)));
  }
  if (!subject.channel.empty()) {
    account = account_of(subject.channel);
    required.emplace_back(field_is("channel", subject.channel));
  }

  Bulk bulk(alias);
  LEVEE_TRY(remove_selection(alias, {account, all_of(std::move(required))}, {}, bulk));
  return bulk.flush();
}

Result<> refresh(const Endpoint& alias) {
  LEVEE_TRY(alias.send("POST", "/_refresh"));
  return {};
}

}  // namespace levee::opensearch
