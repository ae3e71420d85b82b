#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "messages/outbox.h"
#include "queue/job.h"

namespace levee::outbox {

using JobPtr = std::shared_ptr<const queue::NewJob>;

// An outbox entry that the relay has in memory.
struct HeldEntry {
  // What the store should have now. It has no jobs once the queue has accepted them all.
  messages::OutboxEntry remainder() const;

  std::string channel;
  messages::OutboxEntry stored;  // Without its jobs.

  // Each is as the queue gets it, and is null once the queue has accepted it.
  std::vector<JobPtr> jobs;

  // Whether the queue has accepted a job since the last remainder was taken.
  bool has_changed = false;
};

using EntryPtr = std::shared_ptr<HeldEntry>;

// Gives each job its message, its due time and an ID. Those depend only on the entry, so they are
// the same on every node and after every restart. Fails if the entry is damaged.
Result<EntryPtr> unpack(std::string_view channel, messages::OutboxEntry entry);

// Roughly the memory that a held job takes.
std::size_t held_bytes(const queue::NewJob& job);

}  // namespace levee::outbox
