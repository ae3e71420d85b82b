#pragma once

#include <map>
#include <optional>
#include <string>

#include "queue/servers/heartbeat.h"
#include "queue/servers/peer_links.h"

namespace levee::queue {

// Keeps this server in a shared tier's assignment, and passes each new assignment on to the tier's
// commit loop and links. Its transactions bypass the commit loop, so a busy server doesn't seem
// dead. It belongs to the tiers' loop.
class AssignmentUpdater {
 public:
  AssignmentUpdater(Tiers& tiers, CommitLoop& tier, PeerLinks& links);

  // Until this call the server is standalone, and writes nothing while no other is listed.
  void join(std::string address);

  // Gives this server's shards to the others. It gives up after a few seconds.
  Task<> leave();

  // Notified after each new assignment.
  Signal& changed() { return changed_; }

 private:
  Task<> follow_assignment();
  Task<Result<kv::Value>> read_latest();
  void apply_assignment(Assignment assignment);

  Task<> run_heartbeats();
  Task<Result<>> send_heartbeat();
  HeartbeatUpdate prepare_heartbeat();
  void measure_load();

  Tiers& tiers_;
  CommitLoop& tier_;
  PeerLinks& links_;
  std::optional<std::string> address_;

  // Held around each read of the assignment, so that an older one never replaces a newer.
  Semaphore reading_{1};
  Signal changed_;

  Signal woken_;
  bool is_woken_ = false;
  std::int64_t heartbeat_count_ = 0;
  MissedByServer missed_;
  std::map<ShardId, double> loads_;

  bool is_leaving_ = false;
  bool has_left_ = false;
  Signal left_;
};

}  // namespace levee::queue
