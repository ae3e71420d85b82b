#pragma once

#include <optional>
#include <string>

#include "messages/member_state.h"
#include "messages/store.h"

namespace levee::messages {

// Is told of a node's writes, before they are acknowledged. Each call is made on the channel's
// loop, in its turn, and must be brief.
class ChangeObserver {
 public:
  virtual ~ChangeObserver() = default;

  // A turn has ended that may have added to the channel's feed. `horizon` is the channel's horizon
  // afterwards, if the turn knows that.
  virtual void on_turn(const std::string& channel, std::optional<Version> horizon) = 0;

  // A membership has been stored. It may be reported more than once.
  virtual void on_membership(const MemberState& state) = 0;
};

// Is shown the records that a node writes, so that it can keep something that is derived from them.
// Calls are made as a ChangeObserver's are.
class WriteObserver {
 public:
  virtual ~WriteObserver() = default;

  // They are stored, and follow all that the channel had. They may be shown more than once.
  virtual void on_stored(const ChannelWrites& writes) = 0;

  // Only the store can tell what has become of them: any part may have landed, or later writes may
  // have replaced it.
  virtual void on_doubt(const ChannelWrites& writes) = 0;
};

}  // namespace levee::messages
