#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "api/frontend/frontend.h"
#include "api/handlers/ring_handlers.h"
#include "cluster/forwarder.h"
#include "migration/migrator.h"
#include "server/config/settings.h"
#include "server/job_queue.h"
#include "stores/opener.h"

namespace levee::server {

// A node's part in the ring of nodes that share its message store. It connects the membership to
// the stores, the dispatcher and the job queue. Only `join` and `stop` block.
class RingNode {
 public:
  // Takes the data folder's lock. The migrator need not have started.
  static Result<std::unique_ptr<RingNode>> create(const Settings& settings,
                                                  const Reloadable<client::Credentials>& for_peers,
                                                  stores::Opener& opener,
                                                  migration::Migrator& migrator,
                                                  const api::Frontend::Context& context);

  RingNode(cluster::Membership::Options options, const std::filesystem::path& data,
           migration::Migrator& migrator, const api::Frontend::Context& context);

  cluster::Membership& membership() { return membership_; }
  cluster::Forwarder& forwarder() { return forwarder_; }
  bool has_other_members() const;

  // It must not be called once this has been destroyed.
  messages::OwnsChannel owns_channel() const;

  // Where the other members call this node. Absent until the ring has found that out.
  std::optional<Address> announced_address() const;

  // Call it once the migrator has started, and whenever the messages move to another store.
  void follow_store();

  // From now on requests go to the node that should serve them.
  void forward_requests() { context_.dispatcher.forward_through(forwarder_); }

  Result<> join(const Address& own, JobQueue& jobs);

  // Call it after `join`. Calls `on_change` on a loop, once this node may write to its channels,
  // and again after each change of their owners.
  void watch_owners(std::function<void()> on_change);

  // Call it before the job queue is destroyed, while the loops are running.
  void stop();

 private:
  Task<> keep_watching_owners(std::function<void()> on_change);
  Task<> maintain_queue_marker(JobQueue& jobs);
  Task<> merge_into_ring_queue(JobQueue& jobs);
  Task<Result<>> send_to_holder(std::string batch);

  const api::Frontend::Context context_;
  const std::filesystem::path queue_marker_;
  migration::Migrator& migrator_;
  cluster::Membership membership_;
  cluster::Forwarder forwarder_;
  api::RingHandlers handlers_;
  BlockingPool disk_{1};
  Scope scope_;
};

}  // namespace levee::server
