#pragma once

#include <string_view>

#include "messages/chat/side_draft.h"
#include "messages/chat/writes.h"

namespace levee::messages {

// Plans one turn's changes to what belongs to a channel as a whole: its metadata, its members and
// their read markers. First say what to expect, then load the draft, and then make the changes.
class ChannelPlanner {
 public:
  ChannelPlanner(std::string_view channel, SideDraft& draft, VersionSource& versions)
      : channel_(channel), draft_(draft), versions_(versions) {}

  void expect_metadata();
  void expect_member(std::string_view user);

  void apply(SetMetadata& change);

  // These two give the member's read marker.
  MessageId apply(const SetMember& change, MessageId last_message_id);
  Result<MessageId> apply(const MarkRead& change);

 private:
  // A marker in the future would hide messages that have yet to be sent.
  MessageId at_most_now(MessageId id);

  const std::string_view channel_;
  SideDraft& draft_;
  VersionSource& versions_;
};

}  // namespace levee::messages
