#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "messages/snowflake.h"

// A channel's outbox holds the jobs of its writes until they are in the queue. An entry is stored
// if and only if its write is. This service only keeps the entries: src/outbox/ relays them.
namespace levee::messages {

struct OutboxEntry {
  // Drawn for the write, so it names the entry within its channel.
  Version version{};

  std::vector<MessageId> ids;  // The message that was sent or edited, or those that were deleted.
  bool is_deletion = false;
  std::string jobs;  // As the write gave them. Never empty while the entry is stored.

  bool operator==(const OutboxEntry&) const = default;
};

class OutboxListener {
 public:
  virtual ~OutboxListener() = default;

  // Called on the channel's loop, in order, once the entries are durable. It must not wait. An
  // entry whose write was in doubt is not announced, and is found through `unfinished_channels`.
  virtual void on_entries(std::string_view channel, std::vector<OutboxEntry> entries) = 0;

  // Called likewise once an erasure has removed the channel's entries up to this version. Their
  // jobs must not be relayed any more.
  virtual void on_erased(std::string_view /*channel*/, Version /*through*/) {}
};

}  // namespace levee::messages
