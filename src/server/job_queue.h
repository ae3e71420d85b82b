#pragma once

#include <map>
#include <memory>
#include <optional>

#include "api/handlers/account_handlers.h"
#include "api/handlers/job_handlers.h"
#include "api/handlers/queue_peer_handlers.h"
#include "api/handlers/schedule_handlers.h"
#include "api/handlers/shard_handlers.h"
#include "cluster/queue_peers.h"
#include "server/config/settings.h"
#include "server/function_gauges.h"
#include "stores/opener.h"

namespace levee::server {

// A node's job queue: its databases, its service and its operations. Destroying it waits for its
// background work, so the loops must still be running.
class JobQueue {
 public:
  using Kvs = std::map<std::string, std::unique_ptr<kv::Kv>>;

  struct Context {
    api::Dispatcher& dispatcher;
    Loop& home;
    Clock& clock;
    Metrics& metrics;
    Reloadable<client::Credentials> for_peers;
  };

  // A server needs the database of every tier that has accounts. A single command runs with the
  // tiers that it was given, and fails only if it needs another. Blocks.
  static Result<std::unique_ptr<JobQueue>> open(const Settings& settings, bool needs_every_tier,
                                                stores::Opener& opener, const Context& context);

  JobQueue(Kvs kvs, Address database_node, std::uint64_t id, const queue::Options& options,
           const Context& context);
  ~JobQueue();

  // If any tier is shared, makes this server known to the queue's others, so that they divide the
  // shards. Call it once, when gRPC listens at `own`. Blocks.
  void join(const Address& own);

  // Gives this server's shards to the others, if it has joined them. Blocks.
  void leave();

  // Random, and the same on every server that has this queue's databases.
  std::uint64_t id() const { return id_; }
  bool is_shared() const { return default_tier().is_shared(); }

  // Whether it has ever been given a job or a setting.
  Task<Result<bool>> is_used() const;

  queue::Service& service() { return service_; }

 private:
  kv::Kv& default_tier() const { return *kvs_.at(std::string(queue::kDefaultName)); }

  const Context context_;
  Kvs kvs_;
  const Address database_node_;  // Of a shared tier, if there is one.
  const std::uint64_t id_;

  // The service may call its peers until it is destroyed, even after it has left them.
  std::optional<cluster::QueuePeers> peers_;
  bool has_left_ = false;

  Scope scope_;
  queue::Service service_;
  api::JobHandlers job_handlers_;
  api::AccountHandlers account_handlers_;
  api::ScheduleHandlers schedule_handlers_;
  api::ShardHandlers shard_handlers_;
  api::QueuePeerHandlers peer_handlers_;
  FunctionGauges gauges_{service_, context_.home, scope_, context_.clock};
};

}  // namespace levee::server
