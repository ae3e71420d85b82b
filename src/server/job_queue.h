#pragma once

#include <map>
#include <memory>

#include "api/handlers/account_handlers.h"
#include "api/handlers/job_handlers.h"
#include "api/handlers/shard_handlers.h"
#include "server/config/settings.h"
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
  };

  // A server needs the database of every tier that has accounts. A single command runs with the
  // tiers that it was given, and fails only if it needs another. Blocks.
  static Result<std::unique_ptr<JobQueue>> open(const Settings& settings, bool needs_every_tier,
                                                stores::Opener& opener, const Context& context);

  JobQueue(Kvs kvs, std::uint64_t id, const queue::Options& options, const Context& context);
  ~JobQueue() { scope_.stop(); }

  // Random, and the same on every server that has this queue's databases.
  std::uint64_t id() const { return id_; }
  bool is_shared() const { return default_tier().is_shared(); }

  // Whether it has ever been given a job or a setting.
  Task<Result<bool>> is_used() const;

  queue::Service& service() { return service_; }

 private:
  kv::Kv& default_tier() const { return *kvs_.at(std::string(queue::kDefaultName)); }

  Kvs kvs_;
  const std::uint64_t id_;
  Scope scope_;
  queue::Service service_;
  api::JobHandlers job_handlers_;
  api::AccountHandlers account_handlers_;
  api::ShardHandlers shard_handlers_;
};

}  // namespace levee::server
