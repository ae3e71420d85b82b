#include "messages/write.h"

#include <map>

#include "base/text.h"

namespace levee::messages {
namespace {

// Plans one group of writes. It holds what they need to know of the channel, and their effects so
// far.
class WritePlanner {
 public:
  WritePlanner(std::string_view channel, VersionSource versions)
      : sequence_(versions.sequence),
        node_id_(versions.node_id),
        high_water_(versions.floor),
        writes_{.channel = std::string(channel)} {}

  Task<Result<>> load(LiveStore& store, std::span<const Write> writes);

  WriteResult operator()(Send& send);
  WriteResult operator()(const Edit& edit);
  WriteResult operator()(const Delete& deletion);
  WriteResult operator()(const Purge& purge);
  WriteResult operator()(const Republish& republish);

  ChannelWrites finish() &&;

 private:
  Task<Result<>> load_nonces(LiveStore& store, std::span<const Nonce> nonces);

  WriteResult add(Message message, MessageId id);
  WriteResult repeat(Send& send, MessageId first_id);

  // The row or marker under `id` as of now, or null.
  const Row* find(MessageId id) const;

  Version next_version() { return sequence_.next(node_id_, high_water_); }

  Sequence& sequence_;
  const int node_id_;
  Version high_water_;
  MessageId purged_before_ = kBeforeAll;
  std::map<Nonce, MessageId> nonces_;
  std::map<MessageId, Row> stored_;
  std::map<MessageId, Row> written_;
  ChannelWrites writes_;
};

Task<Result<>> WritePlanner::load(LiveStore& store, std::span<const Write> writes) {
  std::vector<Nonce> nonces;
  std::vector<MessageId> ids;
  for (const Write& write : writes) {
    if (const auto* send = std::get_if<Send>(&write); send != nullptr && send->nonce) {
      nonces.push_back({send->message.author_id, *send->nonce});
    } else if (const auto* edit = std::get_if<Edit>(&write)) {
      ids.push_back(edit->id);
    } else if (const auto* deletion = std::get_if<Delete>(&write)) {
      ids.insert(ids.end(), deletion->ids.begin(), deletion->ids.end());
    }
  }

  if (!nonces.empty()) {
    LEVEE_CO_TRY(co_await load_nonces(store, nonces));
  }
  for (const auto& [nonce, id] : nonces_) {
    ids.push_back(id);
  }

  if (!ids.empty()) {
    auto rows = LEVEE_CO_TRY(co_await store.find(writes_.channel, ids));
    for (std::optional<Row>& row : rows) {
      if (row) {
        const MessageId id = row->message.id;
        stored_.emplace(id, std::move(*row));
      }
    }
  }
  co_return Result<>();
}

Task<Result<>> WritePlanner::load_nonces(LiveStore& store, std::span<const Nonce> nonces) {
  const auto ids = LEVEE_CO_TRY(co_await store.find_nonces(writes_.channel, nonces));
  for (std::size_t index = 0; index < nonces.size(); ++index) {
    if (ids[index]) {
      nonces_.emplace(nonces[index], *ids[index]);
    }
  }

  // A repeat must tell a message that was purged from one that never landed.
  if (!nonces_.empty()) {
    purged_before_ = LEVEE_CO_TRY(co_await store.purged_before(writes_.channel));
  }
  co_return Result<>();
}

const Row* WritePlanner::find(MessageId id) const {
  for (const auto* rows : {&written_, &stored_}) {
    if (const auto found = rows->find(id); found != rows->end() && id >= purged_before_) {
      return &found->second;
    }
  }
  return nullptr;
}

WriteResult WritePlanner::operator()(Send& send) {
  const MessageId id = next_version();

  if (send.nonce) {
    // An engine drops a nonce some time after it has expired, so the age is decided here.
    const auto [known, is_new] = nonces_.try_emplace({send.message.author_id, *send.nonce}, id);
    if (!is_new && time_of(id) - time_of(known->second) < kNonceRetention) {
      return repeat(send, known->second);
    }

    known->second = id;
    writes_.nonces.push_back({known->first, id});
  }
  return add(std::move(send.message), id);
}

WriteResult WritePlanner::add(Message message, MessageId id) {
  message.id = id;
  message.version = id;
  written_[id] = {.message = message};
  return message;
}

WriteResult WritePlanner::repeat(Send& send, MessageId first_id) {
  const Row* first_attempt = find(first_id);

  // This doesn't depend on the content, so that nobody can confirm a guess at a deleted message.
  if (first_id < purged_before_ || (first_attempt != nullptr && first_attempt->deleted)) {
    return fail(Code::kNotFound, "the message sent with nonce {} has been deleted",
                quote(*send.nonce));
  }
  if (first_attempt != nullptr &&
      first_attempt->first_fingerprint() != fingerprint_of(send.message)) {
    return fail(Code::kFailedPrecondition,
                "nonce {} was used for message {}, which had other content, metadata or reply_to: "
                "repeat a send unchanged, and give a new message a new nonce",
                quote(*send.nonce), number(first_id));
  }
  if (first_attempt != nullptr) {
    return first_attempt->message;
  }

  // The first attempt stored its nonce but no row. This attempt takes the same ID, which cursors
  // have already passed, so it also adds a change record.
  writes_.changes.push_back({next_version(), ChangeRecord::Kind::kEdited, first_id});
  return add(std::move(send.message), first_id);
}

WriteResult WritePlanner::operator()(const Edit& edit) {
  const Row* current = find(edit.id);
  if (current == nullptr || current->deleted) {
    return no_such_message(writes_.channel, edit.id);
  }

  Message message = current->message;
  if (edit.if_version && *edit.if_version != message.version) {
    return fail(Code::kFailedPrecondition, "if_version is {}, but the message is at version {}",
                number(*edit.if_version), number(message.version));
  }

  message.content = edit.content.value_or(message.content);
  message.metadata = edit.metadata.value_or(message.metadata);
  if (message == current->message) {
    return message;
  }

  high_water_ = std::max(high_water_, message.version);
  message.version = next_version();
  if (message.content != current->message.content) {
    message.edited_at = time_of(message.version);
  }

  written_[edit.id] = {.message = message, .origin = current->first_fingerprint()};
  writes_.changes.push_back({message.version, ChangeRecord::Kind::kEdited, edit.id});
  return message;
}

WriteResult WritePlanner::operator()(const Delete& deletion) {
  for (const MessageId id : deletion.ids) {
    if (const Row* current = find(id); current != nullptr && !current->deleted) {
      high_water_ = std::max(high_water_, current->message.version);
      const Version version = next_version();

      written_[id] = current->deleted_at(version);
      writes_.changes.push_back({version, ChangeRecord::Kind::kDeleted, id});
    }
  }
  return {};
}

WriteResult WritePlanner::operator()(const Purge& purge) {
  // A purge can't reach past its own position in the sequence, or it would hide later sends.
  const Version version = next_version();
  const MessageId before = std::min(purge.before, version);

  purged_before_ = std::max(purged_before_, before);
  writes_.purge_before = purged_before_;
  writes_.changes.push_back({version, ChangeRecord::Kind::kPurged, before});
  return Message{.id = before};
}

WriteResult WritePlanner::operator()(const Republish& republish) {
  for (const ChangeRecord& change : republish.changes) {
    writes_.changes.push_back({next_version(), change.kind, change.id});
  }
  return {};
}

ChannelWrites WritePlanner::finish() && {
  writes_.rows.reserve(written_.size());
  for (auto& [id, row] : written_) {
    writes_.rows.push_back(std::move(row));
  }
  return std::move(writes_);
}

}  // namespace

Task<Result<WritePlan>> plan_writes(LiveStore& store, std::string_view channel,
                                    VersionSource versions, std::span<Write> writes) {
  WritePlanner planner(channel, versions);
  LEVEE_CO_TRY(co_await planner.load(store, writes));

  WritePlan plan;
  plan.results.reserve(writes.size());
  for (Write& write : writes) {
    plan.results.push_back(std::visit(planner, write));
  }
  plan.writes = std::move(planner).finish();
  co_return plan;
}

Failure no_such_message(std::string_view channel, MessageId id) {
  return fail(Code::kNotFound, "there is no message {} in channel {}", number(id), quote(channel));
}

}  // namespace levee::messages
