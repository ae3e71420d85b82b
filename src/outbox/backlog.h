#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/metrics.h"
#include "base/signal.h"
#include "messages/ownership.h"
#include "outbox/held_entry.h"

namespace levee::outbox {

// The jobs of one call to the queue. Those of each account are in their order.
struct Batch {
  struct Item {
    EntryPtr entry;
    std::size_t index = 0;  // In the entry's jobs.
    JobPtr job;
  };

  bool is_full() const;

  std::vector<std::string> accounts;
  std::vector<Item> items;
  std::size_t bytes = 0;
};

// The outbox entries that the relay has in memory. It keeps their jobs by account until the queue
// has accepted them, and the entries by channel until they are settled. It belongs to one loop.
//
// An account may use a fixed fraction of the memory that is still free, as the ports of a switch
// share its buffer. So accounts whose jobs pile up always leave room for the others.
class Backlog {
 public:
  // Entries from a sweep get more room, so that new ones can't keep them out for ever.
  enum class Source { kWrite, kSweep };

  // `on_room` is called when an account that had no room for an entry has half as much waiting.
  Backlog(std::size_t max_bytes, std::function<void()> on_room, Metrics& metrics);

  bool holds(const std::string& channel, messages::Version version) const;

  // Returns false if one of its accounts has no room. An entry that is already held, or that has
  // been erased, is ignored.
  bool add(EntryPtr entry, Source source);

  // Forgets the entries of the channels that another node now relays.
  void keep_only(const messages::OwnsChannel& owns);

  // Forgets the channel's entries up to this version. A sweep may just have read them, so `add`
  // ignores them until the next `begin_sweep`.
  void drop_erased(const std::string& channel, messages::Version through);
  void begin_sweep() { erased_through_.clear(); }

  // A batch *claims* its accounts: no other shared batch has their jobs until they are released.
  bool has_unclaimed() const { return !unclaimed_.empty(); }
  Signal& unclaimed_added() { return unclaimed_added_; }
  void release(const std::string& account);

  // The first jobs of the unclaimed accounts, round robin, or those of one claimed account. They
  // stay here until they are accepted. A batch may have no items.
  Batch claim_shared_batch();
  Batch batch_of(const std::string& account);

  void accept(const Batch::Item& item);

  // The channels of which the queue has accepted a job since their last `take_changed`.
  std::vector<std::string> changed_channels() const;
  std::vector<EntryPtr> take_changed(const std::string& channel);

  // For an entry from `take_changed`: it has been removed from the store, or must be settled again.
  void erase(const EntryPtr& entry);
  void mark_changed(const EntryPtr& entry);

 private:
  struct JobRef {
    const JobPtr& job() const { return entry->jobs[index]; }

    EntryPtr entry;
    std::size_t index = 0;
  };

  // It is claimed, or else is in `unclaimed_`.
  struct Account {
    // Adds the first waiting job from `position` on, and moves past it. False if there is none.
    bool add_next(Batch& batch, std::size_t& position) const;
    void trim();

    std::deque<JobRef> jobs;  // Those that no longer wait stay until they are at the front.
    std::size_t bytes = 0;
    std::optional<std::size_t> has_room_at_bytes;
  };

  struct Channel {
    std::unordered_map<messages::Version, EntryPtr> entries;
    std::vector<EntryPtr> changed;
  };

  bool has_room_for(const HeldEntry& entry, Source source);
  void remove_job(HeldEntry& entry, std::size_t index);
  void remove_jobs(HeldEntry& entry);

  // Null unless this very entry is held.
  Channel* holder_of(const EntryPtr& entry);

  const std::size_t max_bytes_;
  const std::function<void()> on_room_;
  Gauge& waiting_jobs_;
  Counter& relayed_jobs_;

  std::size_t bytes_ = 0;
  std::unordered_map<std::string, Account> accounts_;
  std::deque<std::string> unclaimed_;
  Signal unclaimed_added_;
  std::unordered_map<std::string, Channel> channels_;
  std::unordered_map<std::string, messages::Version> erased_through_;
};

}  // namespace levee::outbox
