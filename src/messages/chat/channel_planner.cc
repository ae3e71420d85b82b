#include "messages/chat/channel_planner.h"

#include "base/text.h"
#include "messages/spaces.h"

namespace levee::messages {

void ChannelPlanner::expect_metadata() {
  draft_.request(metadata_key(channel_));
}

// The record in the member list is never newer than the membership, so it needn't be read.
void ChannelPlanner::expect_member(std::string_view user) {
  draft_.request(membership_key(user, channel_));
}

void ChannelPlanner::apply(SetMetadata& change) {
  SideKey key = metadata_key(channel_);
  const std::string* current = draft_.find(key);
  const bool is_same = current == nullptr ? change.metadata.empty() : *current == change.metadata;
  if (is_same || (change.is_import && draft_.has_ever_had(key))) {
    return;
  }

  if (change.metadata.empty()) {
    draft_.remove(std::move(key));
  } else {
    draft_.put(std::move(key), std::move(change.metadata));
  }
}

MessageId ChannelPlanner::apply(const SetMember& change, MessageId last_message_id) {
  SideKey key = membership_key(change.user, channel_);
  const std::string* current = draft_.find(key);

  if (current != nullptr && change.is_on) {
    return *decode_id(*current);
  }
  if (current != nullptr) {
    draft_.remove(std::move(key));
    draft_.remove(member_key(channel_, change.user));
    return kBeforeAll;
  }
  if (!change.is_on || (change.is_import && draft_.has_ever_had(key))) {
    return kBeforeAll;
  }

  const MessageId read_id = change.read_id ? at_most_now(*change.read_id) : last_message_id;
  draft_.put(std::move(key), encode_id(read_id));
  draft_.put(member_key(channel_, change.user), "");
  return read_id;
}

Result<MessageId> ChannelPlanner::apply(const MarkRead& change) {
  SideKey key = membership_key(change.user, channel_);
  const std::string* stored = draft_.find(key);
  if (stored == nullptr) {
    return fail(Code::kNotFound, "user {} is not a member of channel {}", quote(change.user),
                quote(channel_));
  }

  const MessageId current = *decode_id(*stored);
  const MessageId wanted = at_most_now(change.id);
  if (wanted == current || (wanted < current && !change.may_move_back)) {
    return current;
  }
  draft_.put(std::move(key), encode_id(wanted));
  return wanted;
}

MessageId ChannelPlanner::at_most_now(MessageId id) {
  return id <= versions_.floor ? id : std::min(id, versions_.next());
}

}  // namespace levee::messages
