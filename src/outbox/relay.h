#pragma once

#include <memory>

#include "outbox/context.h"

namespace levee::outbox {

// Takes the jobs in the channels' outboxes to the queue, and then removes them there.
//
// New entries come straight from their writes, and go to the queue in batches. A sweep of the
// unfinished channels finds the rest: what a crash or another owner left, and what didn't fit in
// memory. The sweep also completes half-made writes, so it runs even if no message has jobs.
//
// A job may be sent more than once. It has the same ID each time, so the queue takes it once. An
// account whose jobs the queue refuses, or is slow to take, delays no other.
//
// Thread-safe. Create it before the first write, and destroy it after the last.
class Relay final : public messages::OutboxListener {
 public:
  // Listens to the service, and starts the background work with a sweep.
  explicit Relay(Context context);
  ~Relay() override;

  // Blocks until the background work has ended, so the loops must still be running. What it has not
  // relayed stays in the store, as do the entries of later writes.
  void stop();

  // Call it when this node may have gained channels.
  void sweep_soon();

  void on_entries(std::string_view channel, std::vector<messages::OutboxEntry> entries) override;
  void on_erased(std::string_view channel, messages::Version through) override;

 private:
  struct Parts;

  // Calls `work` with the parts on their loop, unless the relay has stopped by then.
  template <class Work>
  void post_home(Work work);

  std::shared_ptr<Parts> parts_;
};

}  // namespace levee::outbox
