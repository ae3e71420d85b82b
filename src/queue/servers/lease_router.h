#pragma once

#include <map>
#include <memory>
#include <stop_token>

#include "queue/servers/peer_links.h"
#include "queue/servers/pool_view.h"

namespace levee::queue {

// Leases from this server's shards of the tier. After `stop` it leases nothing.
Task<LeaseReply> lease_here(CommitLoop& tier, const LeaseCall& call, std::stop_token stop);

// Makes one pool of the shards that a tier's servers schedule. It sends each lease to the server
// whose turn it is, and wakes this server's long polls when another has work for them. It belongs
// to the tiers' loop.
class LeaseRouter {
 public:
  LeaseRouter(Tiers& tiers, CommitLoop& tier, PeerLinks& links, Signal& assignment_changed);

  // Adds jobs to `total` until it has as many as the request wants, or no server has more. An
  // error matters only if there are none.
  Task<Result<>> lease(const LeaseRequest& request, Grant& total, std::stop_token stop);

  // Call it before a long poll of that group waits.
  void watch(const WorkerGroupName& name);

 private:
  struct Group;
  struct Attempt;

  std::shared_ptr<Group> find_group(const WorkerGroupName& name);
  std::vector<ServerId> reachable_servers() const;

  Task<> refresh_all(Group& group, const std::function<bool(const ServerLevel&)>& is_stale);
  Task<> refresh(Group& group, ServerId server,
                 const std::function<bool(const ServerLevel&)>& is_stale);

  Task<> ask_in_turn(Attempt& attempt);
  Task<> ask(Attempt& attempt, ServerId server, PeerLevels peer_levels);

  Task<> watch_server(std::shared_ptr<Group> group, ServerId server);
  Signal* find_waiters(const WorkerGroupName& name);
  Task<> maintain_groups(Signal& assignment_changed);

  Tiers& tiers_;
  CommitLoop& tier_;
  PeerLinks& links_;
  std::map<WorkerGroupName, std::shared_ptr<Group>> groups_;  // Leases and watches share them.
  std::int64_t query_count_ = 0;  // Numbers the calls whose answers carry a level.
};

}  // namespace levee::queue
