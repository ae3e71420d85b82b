#include "messages/write.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "messages/chat/channel_planner.h"
#include "messages/chat/outbox_records.h"
#include "messages/chat/summaries.h"
#include "messages/chat/summary_planner.h"

namespace levee::messages {
namespace {

using Followers = SummaryPlanner::Followers;

// The rows that a write depends on, besides the one that its nonce names.
std::span<const MessageId> rows_needed_by(const Write& write) {
  if (const auto* edit = std::get_if<Edit>(&write)) {
    return {&edit->id, 1};
  }
  if (const auto* deletion = std::get_if<Delete>(&write)) {
    return deletion->ids;
  }
  if (const auto* reaction = std::get_if<React>(&write); reaction != nullptr && reaction->is_on) {
    return {&reaction->id, 1};
  }
  if (const auto* reactions = std::get_if<AddUnnamedReactions>(&write)) {
    return {&reactions->id, 1};
  }
  if (const auto* pin = std::get_if<Pin>(&write); pin != nullptr && pin->is_on) {
    return {&pin->id, 1};
  }
  if (const auto* replies = std::get_if<CountReplies>(&write)) {
    return replies->ids;
  }
  return {};
}

// Whether the write is an import that could bring back what an erasure has removed.
bool may_undo_erasure(const Write& write) {
  const auto* reaction = std::get_if<React>(&write);
  const auto* member = std::get_if<SetMember>(&write);
  const auto* metadata = std::get_if<SetMetadata>(&write);
  return (reaction != nullptr && reaction->is_import) || (member != nullptr && member->is_import) ||
         (metadata != nullptr && metadata->is_import);
}

// Whether the channel has had a row, as far as its rows, its markers and its purge tell.
Task<Result<bool>> has_had_rows(LiveStore& store, std::string_view channel) {
  if (LEVEE_CO_TRY(co_await store.purged_before(channel)) != kBeforeAll) {
    co_return true;
  }
  const RowSlice newest = LEVEE_CO_TRY(co_await store.read(channel, {.with_markers = true}));
  co_return !newest.rows.empty() || newest.stopped_at.has_value();
}

Result<> check_author(const Message& message, const std::optional<std::string>& if_author) {
  if (if_author && *if_author != message.author_id) {
    return fail(Code::kPermissionDenied, "message {} was not written by {}", number(message.id),
                quote(*if_author));
  }
  return {};
}

// Plans one group of writes. It holds what they need to know of the channel's rows, and their
// effects so far. The planners in chat/ do the same for side records.
class WritePlanner {
 public:
  WritePlanner(std::string_view channel, VersionSource& versions)
      : versions_(versions),
        plan_{.writes = {.channel = std::string(channel)}},
        side_(versions),
        summaries_(channel, side_, versions),
        channel_(channel, side_, versions) {}

  Task<Result<>> load(FilteredStore& store, std::span<const Write> writes);

  // Plans the next write, and adds its result to the plan.
  void plan(Write& write);

  // Whether `finish_side` has anything to do. For plain sends it hasn't.
  bool has_side_work() const { return !side_.is_unused() || !unsummarised_.empty(); }
  Task<Result<>> finish_side(LiveStore& store);

  WritePlan finish() &&;

 private:
  Task<Result<>> load_nonces(LiveStore& store, std::span<const Nonce> nonces);
  Task<Result<>> load_rows(LiveStore& store, std::vector<MessageId> ids);
  Task<Result<>> load_side(LiveStore& store);

  // These say which side records a write depends on, once the rows are loaded.
  void expect(const Send& send);
  void expect(const Delete& deletion);
  void expect(const Purge& /*purge*/) { has_purge_ = true; }
  void expect(const React& reaction) { summaries_.expect(reaction); }
  void expect(const AddUnnamedReactions& reactions) { summaries_.expect(reactions); }
  void expect(const Pin& pin);
  void expect(const SetMetadata& /*change*/) { channel_.expect_metadata(); }
  void expect(const SetMember& change);
  void expect(const MarkRead& change) { channel_.expect_member(change.user); }
  void expect(const CountReplies& replies);
  void expect(const auto& /*write*/) {}

  WriteResult apply(Send& send);
  WriteResult apply(Edit& edit);
  WriteResult apply(Delete& deletion);
  WriteResult apply(const Purge& purge);
  WriteResult apply(const Republish& republish);
  WriteResult apply(const React& reaction);
  WriteResult apply(const AddUnnamedReactions& reactions);
  WriteResult apply(const Pin& pin);
  WriteResult apply(SetMetadata& change);
  WriteResult apply(const SetMember& change);
  WriteResult apply(const MarkRead& change);
  WriteResult apply(const CountReplies& replies);
  WriteResult apply(const SettleJobs& settled);
  WriteResult apply(const SoleWrite& write);

  WriteResult add(Send& send, MessageId id);
  WriteResult repeat(Send& send, MessageId first_id);
  void add_to_outbox(OutboxEntry entry);

  // The row or marker under `id` as of now, or null.
  const Row* find(MessageId id) const;

  // Null unless there is such a message as of now.
  const Message* find_message(MessageId id) const;
  Result<> check_exists(MessageId id) const;

  // Whether an erasure covers what the user, or without one the channel, had at that time.
  bool is_erased(std::optional<std::string_view> user, Version at) const {
    const Version cutoff = policies_->erased_through(writes_.channel, user);
    return cutoff != kBeforeAll && at <= cutoff;
  }

  VersionSource& versions_;
  WritePlan plan_;
  ChannelWrites& writes_ = plan_.writes;

  MessageId purged_before_ = kBeforeAll;
  std::map<Nonce, MessageId> nonces_;
  std::map<MessageId, Row> stored_;
  std::map<MessageId, Row> written_;
  PoliciesPtr policies_;  // Only for repeated sends and for imports.
  bool has_purge_ = false;
  bool has_had_rows_ = false;  // Only for a purge.

  SideDraft side_;
  SummaryPlanner summaries_;
  ChannelPlanner channel_;
  bool needs_purge_ = false;
  bool needs_last_id_ = false;
  MessageId last_stored_id_ = kBeforeAll;
  std::vector<std::size_t> unsummarised_;  // The results that give a message from an earlier turn.
};

Task<Result<>> WritePlanner::load(FilteredStore& store, std::span<const Write> writes) {
  std::vector<Nonce> nonces;
  std::vector<MessageId> ids;
  for (const Write& write : writes) {
    if (const auto* send = std::get_if<Send>(&write); send != nullptr && send->nonce) {
      nonces.push_back({send->message.author_id, *send->nonce});
    }
    std::ranges::copy(rows_needed_by(write), std::back_inserter(ids));
  }

  if (!nonces.empty()) {
    LEVEE_CO_TRY(co_await load_nonces(store, nonces));
  }
  for (const auto& [nonce, id] : nonces_) {
    ids.push_back(id);
  }
  if (!ids.empty()) {
    LEVEE_CO_TRY(co_await load_rows(store, std::move(ids)));
  }

  for (const Write& write : writes) {
    std::visit([this](const auto& each) { expect(each); }, write);
  }
  if (!side_.is_unused()) {
    LEVEE_CO_TRY(co_await load_side(store));
  }
  if (has_purge_) {
    has_had_rows_ = LEVEE_CO_TRY(co_await has_had_rows(store.unfiltered(), writes_.channel));
  }
  if (!nonces_.empty() || std::ranges::any_of(writes, may_undo_erasure)) {
    policies_ = LEVEE_CO_TRY(co_await store.policies().get());
  }
  plan_.results.reserve(writes.size());
  co_return Result<>();
}

// A crowd that reacts to one message costs one lookup.
Task<Result<>> WritePlanner::load_rows(LiveStore& store, std::vector<MessageId> ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());

  auto rows = LEVEE_CO_TRY(co_await store.find(writes_.channel, ids));
  for (std::optional<Row>& row : rows) {
    if (row) {
      const MessageId id = row->message.id;
      stored_.emplace(id, std::move(*row));
    }
  }
  co_return Result<>();
}

Task<Result<>> WritePlanner::load_side(LiveStore& store) {
  if (needs_purge_) {
    purged_before_ = LEVEE_CO_TRY(co_await store.purged_before(writes_.channel));
  }
  if (needs_last_id_) {
    // One read bounds the turn. If it stops among deleted rows, every message is below that point.
    const RowSlice newest = LEVEE_CO_TRY(co_await store.read(writes_.channel, RowQuery()));
    last_stored_id_ = newest.rows.empty() ? newest.stopped_at.value_or(kBeforeAll)
                                          : newest.rows.front().message.id;
  }
  co_return co_await summaries_.load(store);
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

const Message* WritePlanner::find_message(MessageId id) const {
  const Row* row = find(id);
  return row == nullptr || row->deleted ? nullptr : &row->message;
}

Result<> WritePlanner::check_exists(MessageId id) const {
  if (find_message(id) == nullptr) {
    return no_such_message(writes_.channel, id);
  }
  return {};
}

void WritePlanner::expect(const Send& send) {
  if (!send.message.reply_to) {
    return;
  }

  const auto first =
      send.nonce ? nonces_.find({send.message.author_id, *send.nonce}) : nonces_.end();
  summaries_.expect_reply(*send.message.reply_to,
                          first == nonces_.end() ? std::nullopt : std::optional(first->second));
}

void WritePlanner::expect(const Delete& deletion) {
  for (const MessageId id : deletion.ids) {
    if (const Message* message = find_message(id)) {
      summaries_.expect_deletion(*message);
    }
  }
}

void WritePlanner::expect(const Pin& pin) {
  summaries_.expect(pin);
  needs_purge_ = needs_purge_ || pin.is_on;
}

void WritePlanner::expect(const SetMember& change) {
  channel_.expect_member(change.user);
  needs_last_id_ = needs_last_id_ || (change.is_on && !change.read_id);
}

void WritePlanner::expect(const CountReplies& replies) {
  side_.request(replies_counted_key(writes_.channel));
  for (const MessageId id : replies.ids) {
    if (const Message* reply = find_message(id); reply != nullptr && reply->reply_to) {
      summaries_.expect_reply(*reply->reply_to, id);
    }
  }
}

void WritePlanner::plan(Write& write) {
  WriteResult result = std::visit([this](auto& each) { return apply(each); }, write);

  const bool gives_message =
      std::holds_alternative<Send>(write) || std::holds_alternative<Edit>(write);
  if (result && gives_message && stored_.contains(result->id)) {
    unsummarised_.push_back(plan_.results.size());
  }
  plan_.results.push_back(std::move(result));
}

WriteResult WritePlanner::apply(Send& send) {
  const MessageId id = versions_.next();

  if (send.nonce) {
    // An engine drops a nonce some time after it has expired, so the age is decided here.
    const auto [known, is_new] = nonces_.try_emplace({send.message.author_id, *send.nonce}, id);
    if (!is_new && time_of(id) - time_of(known->second) < kNonceRetention) {
      return repeat(send, known->second);
    }

    known->second = id;
    writes_.nonces.push_back({known->first, id});
  }
  return add(send, id);
}

WriteResult WritePlanner::add(Send& send, MessageId id) {
  Message message = std::move(send.message);
  message.id = id;
  message.version = id;
  written_[id] = {.message = message};

  summaries_.add_message(message, Followers::kTold);
  if (!send.jobs.empty()) {
    add_to_outbox({.ids = {id}, .jobs = std::move(send.jobs)});
  }
  return message;
}

void WritePlanner::add_to_outbox(OutboxEntry entry) {
  entry.version = versions_.next();
  add_outbox_entry(side_, writes_.channel, entry);
  plan_.outbox.push_back(std::move(entry));
}

WriteResult WritePlanner::repeat(Send& send, MessageId first_id) {
  const Row* first_attempt = find(first_id);

  // This doesn't depend on the content, so that nobody can confirm a guess at a deleted message.
  if (first_id < purged_before_ || (first_attempt != nullptr && first_attempt->deleted) ||
      (first_attempt == nullptr && is_erased(send.message.author_id, first_id))) {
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
  writes_.changes.push_back({versions_.next(), ChangeRecord::Kind::kEdited, first_id});
  return add(send, first_id);
}

WriteResult WritePlanner::apply(Edit& edit) {
  const Row* current = find(edit.id);
  if (current == nullptr || current->deleted) {
    return no_such_message(writes_.channel, edit.id);
  }

  LEVEE_TRY(check_author(current->message, edit.if_author));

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

  versions_.raise_floor(message.version);
  message.version = versions_.next();
  if (message.content != current->message.content) {
    message.edited_at = time_of(message.version);
  }

  written_[edit.id] = {.message = message, .origin = current->first_fingerprint()};
  writes_.changes.push_back({message.version, ChangeRecord::Kind::kEdited, edit.id});
  if (!edit.jobs.empty()) {
    add_to_outbox({.ids = {edit.id}, .jobs = std::move(edit.jobs)});
  }
  return message;
}

WriteResult WritePlanner::apply(Delete& deletion) {
  for (const MessageId id : deletion.ids) {
    if (const Message* message = find_message(id)) {
      LEVEE_TRY(check_author(*message, deletion.if_author));
    }
  }

  std::vector<MessageId> deleted;
  for (const MessageId id : deletion.ids) {
    if (const Row* current = find(id); current != nullptr && !current->deleted) {
      versions_.raise_floor(current->message.version);
      const Version version = versions_.next();

      summaries_.remove_message(current->message);
      written_[id] = current->deleted_at(version);
      writes_.changes.push_back({version, ChangeRecord::Kind::kDeleted, id});
      deleted.push_back(id);
    }
  }

  if (!deleted.empty() && !deletion.jobs.empty()) {
    add_to_outbox(
        {.ids = std::move(deleted), .is_deletion = true, .jobs = std::move(deletion.jobs)});
  }
  return {};
}

WriteResult WritePlanner::apply(const Purge& purge) {
  // A purge can't reach past its own position in the sequence, or it would hide later sends.
  const Version version = versions_.next();
  const MessageId before = std::min(purge.before, version);

  if (has_had_rows_ || !written_.empty()) {
    purged_before_ = std::max(purged_before_, before);
    writes_.purge_before = std::max(writes_.purge_before.value_or(kBeforeAll), before);
    writes_.changes.push_back({version, ChangeRecord::Kind::kPurged, before});
  }
  return Message{.id = before};
}

WriteResult WritePlanner::apply(const Republish& republish) {
  for (const ChangeRecord& change : republish.changes) {
    writes_.changes.push_back({versions_.next(), change.kind, change.id});
  }
  return {};
}

WriteResult WritePlanner::apply(const React& reaction) {
  if (reaction.is_on) {
    LEVEE_TRY(check_exists(reaction.id));
  }
  if (!reaction.is_import || !is_erased(reaction.user, reaction.id)) {
    LEVEE_TRY(summaries_.apply(reaction));
  }
  return {};
}

WriteResult WritePlanner::apply(const AddUnnamedReactions& reactions) {
  LEVEE_TRY(check_exists(reactions.id));
  LEVEE_TRY(summaries_.apply(reactions));
  return {};
}

WriteResult WritePlanner::apply(const Pin& pin) {
  if (pin.is_on) {
    LEVEE_TRY(check_exists(pin.id));
  }
  LEVEE_TRY(summaries_.apply(pin, purged_before_));
  return {};
}

WriteResult WritePlanner::apply(SetMetadata& change) {
  if (!change.is_import || !is_erased(std::nullopt, kBeforeAll)) {
    channel_.apply(change);
  }
  return {};
}

WriteResult WritePlanner::apply(const SetMember& change) {
  // Only a later read marker shows that an imported membership is newer than an erasure.
  if (change.is_import && is_erased(change.user, change.read_id.value_or(kBeforeAll))) {
    return Message{.id = kBeforeAll};
  }

  const MessageId last_written_id = written_.empty() ? kBeforeAll : written_.rbegin()->first;
  return Message{.id = channel_.apply(change, std::max(last_stored_id_, last_written_id))};
}

WriteResult WritePlanner::apply(const MarkRead& change) {
  return Message{.id = LEVEE_TRY(channel_.apply(change))};
}

WriteResult WritePlanner::apply(const CountReplies& replies) {
  for (const MessageId id : replies.ids) {
    if (const Message* reply = find_message(id); reply != nullptr && reply->reply_to) {
      summaries_.add_reply(*reply->reply_to, id, Followers::kNotTold);
    }
  }

  SideKey key = replies_counted_key(writes_.channel);
  const std::string* counted = side_.find(key);
  if (counted == nullptr || *decode_id(*counted) < replies.through) {
    side_.put(std::move(key), encode_id(replies.through));
  }
  return {};
}

WriteResult WritePlanner::apply(const SettleJobs& settled) {
  for (const OutboxEntry& entry : settled.entries) {
    settle_outbox_entry(side_, versions_, writes_.channel, entry);
  }
  return {};
}

WriteResult WritePlanner::apply(const SoleWrite& /*write*/) {
  return invalid("this write can't share a turn of channel {}", quote(writes_.channel));
}

// The results get their summaries as they were before the turn.
Task<Result<>> WritePlanner::finish_side(LiveStore& store) {
  std::vector<Message*> messages;
  messages.reserve(unsummarised_.size());
  for (const std::size_t index : unsummarised_) {
    messages.push_back(&*plan_.results[index]);
  }
  LEVEE_CO_TRY(co_await add_summaries(store, writes_.channel, std::move(messages)));

  LEVEE_CO_TRY(co_await summaries_.finish(store, writes_.changes));
  writes_.side = std::move(side_).take_written();
  co_return Result<>();
}

WritePlan WritePlanner::finish() && {
  writes_.rows.reserve(written_.size());
  for (auto& [id, row] : written_) {
    writes_.rows.push_back(std::move(row));
  }
  return std::move(plan_);
}

}  // namespace

bool needs_recovery(const Write& write) {
  if (const auto* send = std::get_if<Send>(&write)) {
    return is_in_lists(send->message) || !send->jobs.empty();
  }
  if (const auto* edit = std::get_if<Edit>(&write)) {
    return !edit->jobs.empty();
  }
  return !std::holds_alternative<SettleJobs>(write) && !std::holds_alternative<Republish>(write);
}

Task<Result<WritePlan>> plan_writes(FilteredStore& store, std::string_view channel,
                                    VersionSource& versions, std::span<Write> writes) {
  if (const auto* sole = writes.size() == 1 ? std::get_if<SoleWrite>(writes.data()) : nullptr) {
    ChannelWrites planned = LEVEE_CO_TRY(co_await sole->plan(versions));
    co_return WritePlan{.results = {Message()}, .writes = std::move(planned)};
  }

  WritePlanner planner(channel, versions);
  LEVEE_CO_TRY(co_await planner.load(store, writes));

  for (Write& write : writes) {
    planner.plan(write);
  }
  if (planner.has_side_work()) {
    LEVEE_CO_TRY(co_await planner.finish_side(store));
  }
  co_return std::move(planner).finish();
}

}  // namespace levee::messages
