#include "messages/policy/erase_planner.h"

#include <algorithm>

#include "messages/chat/outbox_records.h"
#include "messages/chat/summary_planner.h"

namespace levee::messages {
namespace {

// Messages are found a few at a time, so that a turn of huge ones stops in good time.
constexpr std::size_t kErasedRowsFoundTogether = 32;

// Each mention leaves a marker, which costs this many bytes.
constexpr std::size_t kBytesPerErasedMention = 256;

// The removal of the reaction with this key, if it is a reaction's.
std::optional<React> reaction_removal(const SideKey& key) {
  const std::string_view group = key.list.group;
  const std::optional<MessageId> id = decode_id(group.substr(0, sizeof(MessageId)));
  if (key.list.space != Space::kReactions || !id) {
    return std::nullopt;
  }
  return React{*id, std::string(group.substr(sizeof(MessageId))), key.key, /*is_on=*/false};
}

// The user, if this is one of a member's two keys.
std::optional<std::string_view> member_named_by(const SideKey& key) {
  if (key.list.space == Space::kMembers) {
    return key.key;
  }
  if (key.list.space == Space::kMemberships) {
    return key.list.scope;
  }
  return std::nullopt;
}

class ErasePlanner {
 public:
  ErasePlanner(LiveStore& store, std::string_view channel, VersionSource& versions, Version cutoff,
               Erased& erased)
      : store_(store),
        channel_(channel),
        versions_(versions),
        cutoff_(cutoff),
        erased_(erased),
        writes_{.channel = std::string(channel)},
        draft_(versions),
        summaries_(channel, draft_, versions) {}

  // Takes IDs out of `ids` until their messages fill the turn.
  Task<Result<>> find_rows(std::vector<MessageId>& ids, std::size_t turn_bytes) {
    std::ranges::sort(ids);
    ids.erase(std::ranges::unique(ids).begin(), ids.end());

    for (std::size_t bytes = 0; !ids.empty() && bytes < turn_bytes;) {
      const std::span part = std::span(ids).first(std::min(ids.size(), kErasedRowsFoundTogether));
      auto rows = LEVEE_CO_TRY(co_await store_.find(channel_, part));
      ids.erase(ids.begin(), ids.begin() + std::ssize(part));

      for (std::optional<Row>& row : rows) {
        if (row && (!row->deleted || row->origin)) {
          const Message& message = row->message;
          bytes += message.size_bytes() + kBytesPerErasedMention * message.mentions.size();
          rows_.push_back(std::move(*row));
        }
      }
    }
    co_return Result<>();
  }

  Task<Result<ChannelWrites>> plan(Erase write) {
    std::erase_if(write.side, [&](const SideKey& key) { return channel_of(key) != channel_; });
    for (const Row& row : rows_) {
      if (!row.deleted) {
        summaries_.expect_deletion(row.message);
      }
    }
    for (const SideKey& key : write.side) {
      expect(key);
    }
    LEVEE_CO_TRY(co_await summaries_.load(store_));

    // What is sent from now on is new data, whatever this node's clock says.
    versions_.raise_floor(cutoff_);
    if (write.purges) {
      LEVEE_CO_TRY(co_await purge());
    }
    for (const Row& row : rows_) {
      erase(row);
    }
    for (const SideKey& key : write.side) {
      LEVEE_CO_TRY(erase(key));
    }
    for (const auto& [nonce, id] : write.nonces) {
      writes_.nonces.push_back({blind(nonce), id});
    }

    LEVEE_CO_TRY(co_await summaries_.finish(store_, writes_.changes));
    writes_.side = std::move(draft_).take_written();
    co_return std::move(writes_);
  }

 private:
  void expect(const SideKey& key) {
    if (const std::optional<React> removal = reaction_removal(key)) {
      summaries_.expect(*removal);
    } else if (const std::optional<std::string_view> user = member_named_by(key)) {
      draft_.request(member_key(channel_, *user));
      draft_.request(membership_key(*user, channel_));
    } else if (key.list.space == Space::kChannel) {
      draft_.request(key);
    }
  }

  // Unlike an ordinary purge, it is stored for a channel without rows too. That takes the channel
  // out of the lists.
  Task<Result<>> purge() {
    const MessageId before = successor(cutoff_);
    LEVEE_CO_TRY(co_await settle_entries_below(store_, draft_, versions_, channel_, before));

    const MessageId purged_before = LEVEE_CO_TRY(co_await store_.purged_before(channel_));
    if (purged_before < before) {
      writes_.purge_before = before;
      writes_.changes.push_back({versions_.next(), ChangeRecord::Kind::kPurged, before});
    }
    co_return Result<>();
  }

  void erase(const Row& row) {
    const Message& message = row.message;
    versions_.raise_floor(message.version);
    const Version version = versions_.next();
    writes_.rows.push_back({.message = {.id = message.id, .version = version}, .deleted = true});

    if (!row.deleted) {
      summaries_.remove_message(message);
      writes_.changes.push_back({version, ChangeRecord::Kind::kDeleted, message.id});
      ++erased_.messages;
    }
  }

  Result<> erase(const SideKey& key) {
    if (const std::optional<std::string_view> user = member_named_by(key)) {
      erase_member(*user);
      return {};
    }
    if (!draft_.is_unchanged_since(key, cutoff_)) {
      return {};
    }

    if (const std::optional<React> removal = reaction_removal(key)) {
      LEVEE_TRY(summaries_.apply(*removal));
      ++erased_.reactions;
    } else if (key.list.space == Space::kChannel) {
      draft_.remove(key);
    }
    return {};
  }

  // A read marker that has moved since the cutoff doesn't make the membership a new one.
  void erase_member(std::string_view user) {
    SideKey member = member_key(channel_, user);
    SideKey membership = membership_key(user, channel_);
    if (draft_.is_unchanged_since(member, cutoff_) ||
        draft_.is_unchanged_since(membership, cutoff_)) {
      draft_.remove(std::move(member));
      draft_.remove(std::move(membership));
      ++erased_.memberships;
    }
  }

  LiveStore& store_;
  const std::string_view channel_;
  VersionSource& versions_;
  const Version cutoff_;
  Erased& erased_;

  std::vector<Row> rows_;  // The messages, and the markers that have a fingerprint.
  ChannelWrites writes_;
  SideDraft draft_;
  SummaryPlanner summaries_;
};

}  // namespace

Task<Result<ChannelWrites>> plan_erase(LiveStore& store, std::string_view channel,
                                       VersionSource& versions, EraseProgress& progress,
                                       std::size_t turn_bytes) {
  Erase write = std::move(progress.rest);
  ErasePlanner planner(store, channel, versions, write.cutoff, progress.erased);
  LEVEE_CO_TRY(co_await planner.find_rows(write.ids, turn_bytes));

  progress.rest = {.cutoff = write.cutoff, .ids = std::exchange(write.ids, {})};
  co_return co_await planner.plan(std::move(write));
}

}  // namespace levee::messages
