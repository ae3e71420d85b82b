#pragma once

#include <optional>

#include "base/clock.h"
#include "cluster/claim_table.h"
#include "cluster/in_doubt_log.h"

namespace levee::cluster {

// This process's claim on a node ID, and what it has read of the others' claims.
//
// It needs no compare-and-set, which ScyllaDB lacks on some keyspaces. Each process writes only a
// note of its own and then reads all of them, so of two that want one ID at least one sees the
// other.
//
// It belongs to the ring's loop, and one call runs at a time.
class NodeLease {
 public:
  // `own` has what never changes: the instance, the folder and the queue.
  NodeLease(v1::NodeClaim own, Registry& registry, InDoubtLog& in_doubt_log, Clock& clock);

  // Changes reach the others with the next write.
  v1::NodeClaim& own() { return own_; }
  const ClaimTable& others() const { return others_; }
  const v1::QueueRecord& queue_record() const { return queue_record_; }
  bool has_read() const { return records_read_at_ != Time(); }

  // Until then no other process has this node ID, or considers this node gone.
  SteadyClock::time_point valid_until() const { return valid_until_; }
  bool is_held() const { return SteadyClock::now() < valid_until_; }

  // Rises whenever other nodes may have taken this one's channels because its lease expired.
  std::int64_t term() const { return term_; }

  // Reads the claims and the records, and marks the claims that have expired as lapsed.
  Task<Result<>> read();

  // These two write the claim, and then read. If another process wants the ID too, or the lease
  // expires meanwhile, they succeed without holding it.
  Task<Result<>> acquire(int node_id);
  Task<Result<>> renew();

  // Ends the claim at once, so that the others needn't wait for it to lapse.
  Task<Result<>> release();

  // Waits until another process's claim is renewed, which gives true, or has ended.
  Task<Result<bool>> is_renewed(v1::NodeClaim claim, std::stop_token stop);

 private:
  Task<Result<>> write(v1::NodeClaim::State state);
  Task<Result<>> mark_lapsed(v1::NodeClaim claim);
  bool has_conflicting_claim(bool counts_candidates) const;
  bool has_been_alone_since_last_held() const;

  Registry& registry_;
  InDoubtLog& in_doubt_log_;
  Clock& clock_;

  v1::NodeClaim own_;
  ClaimTable others_;
  v1::QueueRecord queue_record_;
  Time records_read_at_;

  SteadyClock::time_point valid_until_;
  Time last_held_at_;
  std::uint64_t changes_when_last_held_ = 0;
  std::int64_t term_ = 0;
};

}  // namespace levee::cluster
