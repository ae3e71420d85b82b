#pragma once

#include <functional>

#include "base/coalescer.h"
#include "cluster/node_lease.h"

namespace levee::cluster {

// The job queue that a node can open itself.
struct OwnQueue {
  std::uint64_t id = 0;
  bool is_shared = false;

  // Whether it was the ring's queue when the node last knew. That is assumed until the store
  // answers.
  bool was_ring_queue = false;

  // Whether it has ever been given a job or a setting.
  std::function<Task<Result<bool>>()> is_used;
};

// Decides which node's job queue is the ring's. That is recorded when a queue is first used, and
// never follows from who is up, because the jobs are on that node's disk.
//
// It belongs to the ring's loop.
class QueueChoice {
 public:
  // As Membership::refresh: a write of the claim, and a read, that begin after the call.
  using Renew = std::function<Task<Result<>>()>;

  QueueChoice(OwnQueue own, NodeLease& lease, Registry& registry, Renew renew, Clock& clock);

  bool is_here() const;

  // The live claim of a node whose embedded queue has this one's ID, as a copied data folder's has.
  std::optional<v1::NodeClaim> find_duplicate() const;

  // Records this node's queue, unless the ring has one by then.
  Task<Result<>> offer();

  // Records this node's queue, even if the ring has another.
  Task<Result<>> take();

  // Call it while this node is the store's only user. Its queue then becomes the ring's as soon as
  // the store is shared.
  void take_when_shared() { must_take_ = true; }

  // Call it after each renewal. It offers this node's queue if that has been used, and takes over
  // if it must.
  Task<Result<>> maintain();

  // For a node that is stopping: lets another node's queue be chosen if this one was never used.
  // Says whether it did.
  Task<Result<bool>> withdraw_if_unused();

 private:
  Task<Result<>> run_offer();
  Task<Result<>> record(std::uint64_t queue);
  bool is_chosen() const { return lease_.queue_record().queue() != 0; }

  const OwnQueue own_;
  NodeLease& lease_;
  Registry& registry_;
  const Renew renew_;
  Clock& clock_;
  Coalescer<Result<>> offers_{clock_};
  bool must_take_ = false;
};

}  // namespace levee::cluster
