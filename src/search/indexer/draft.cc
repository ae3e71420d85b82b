#include "search/indexer/draft.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "base/offload.h"
#include "search/text/terms.h"

namespace levee::search {
namespace {

// Folding a byte takes about as long as copying this many.
constexpr std::size_t kFoldingCost = 8;

std::vector<ChannelUpdate> fold_drafts(std::vector<Draft> drafts) {
  absl::flat_hash_map<std::string, messages::UserDigest> digests;
  std::vector<ChannelUpdate> updates;
  updates.reserve(drafts.size());

  for (Draft& draft : drafts) {
    ChannelUpdate& update = updates.emplace_back(std::move(draft.update));
    update.added.reserve(draft.texts.size());

    for (Draft::Text& text : draft.texts) {
      const auto [author, is_new] = digests.try_emplace(std::move(text.author_id));
      if (is_new) {
        author->second = messages::digest_of_user(author->first);
      }
      update.added.push_back({text.id, text.version, author->second, terms_of(text.content)});
    }
  }
  return updates;
}

}  // namespace

void Draft::add(messages::Message message) {
  bytes += sizeof(Text) + message.author_id.size() + message.content.size();
  texts.push_back(
      {message.id, message.version, std::move(message.author_id), std::move(message.content)});
}

void Draft::remove(messages::MessageId id, messages::Version version) {
  bytes += sizeof(Deletion);
  update.deleted.push_back({id, version});
}

void Draft::purge(messages::MessageId before) {
  const messages::MessageId earlier =
      update.replaced ? update.replaced->newest : messages::kBeforeAll;
  update.replaced = IdRange{.newest = std::max(earlier, predecessor(before))};
}

bool Draft::empty() const {
  return texts.empty() && update.deleted.empty() && !update.replaced && !update.checkpoint;
}

Draft draft_of(const messages::ChannelWrites& writes) {
  Draft draft{.update = {.channel = writes.channel}};
  for (const messages::ChangeRecord& change : writes.changes) {
    if (change.kind == messages::ChangeRecord::Kind::kPurged) {
      draft.purge(change.id);
    }
  }

  draft.texts.reserve(writes.rows.size());
  for (const messages::Row& row : writes.rows) {
    const messages::Message& message = row.message;
    if (row.deleted || message.version != message.id) {
      draft.remove(message.id, message.version);
    }
    if (!row.deleted && message.id >= writes.purge_before.value_or(messages::kBeforeAll)) {
      draft.add({message.id, message.version, message.author_id, message.content});
    }
  }
  return draft;
}

// The feed gives each message as it now is, so the order of the changes doesn't matter.
Draft draft_of(std::string channel, std::vector<messages::Change> changes) {
  using enum messages::Change::Type;

  Draft draft{.update = {.channel = std::move(channel)}};
  for (messages::Change& change : changes) {
    switch (change.type) {
      case kEdited:
        draft.remove(change.message.id, change.message.version);
        [[fallthrough]];
      case kSent:
        draft.add(std::move(change.message));
        break;
      case kDeleted:
        draft.remove(change.id, change.version);
        break;
      case kPurged:
        draft.purge(change.id);
        break;
      case kUpdated:
        break;
    }
  }
  return draft;
}

Task<std::vector<ChannelUpdate>> fold(std::vector<Draft> drafts) {
  std::size_t bytes = 0;
  for (const Draft& draft : drafts) {
    bytes += draft.bytes;
  }
  co_return co_await offload(bytes * kFoldingCost, [&] { return fold_drafts(std::move(drafts)); });
}

}  // namespace levee::search
