#pragma once

#include <memory>
#include <mutex>

#include "api/activity_handlers.h"
#include "api/backup_handlers.h"
#include "api/front.h"
#include "api/message_batches.h"
#include "api/message_handlers.h"
#include "api/migration_handlers.h"
#include "api/partition_handlers.h"
#include "messages/bulk_loader.h"
#include "migration/migrator.h"
#include "server/job_queue.h"
#include "server/memory_shares.h"
#include "server/ring_node.h"
#include "server/settings.h"

namespace levee::server {

// Levee without its fronts: the stores, the services and the dispatcher, running on their loops.
// Destroy it only when no call is in flight.
class Node {
 public:
  enum class Purpose { kServing, kOneCommand, kBulkImport };

  static Result<std::unique_ptr<Node>> open(const Settings& settings, Purpose purpose,
                                            const client::Credentials& for_peers = {});

  Node(const Settings& settings, Purpose purpose, const MemoryShares& memory);
  ~Node();

  api::Front::Context context() { return {dispatcher_, loops_, clock_, metrics_}; }

  // Why a node for one command has no job operations, if it has none. Its messages are still
  // served.
  const Result<>& queue_state() const { return queue_state_; }

  // What a bulk import has added is durable only once this has succeeded. Blocks.
  Result<> flush();

  // Call it once the gRPC front listens. Until then a node on a shared store takes no writes.
  Result<> join_ring(const Address& own) { return ring_->join(own, *jobs_); }

  // Call it before the fronts stop, so that requests pass to the other nodes without failing.
  void leave_ring() { ring_->membership().hand_over(); }

 private:
  Result<> start_messages(const Settings& settings, Purpose purpose,
                          const client::Credentials& for_peers);
  Result<> start_jobs(const Settings& settings, Purpose purpose);
  void accept_migrations(bool has_peers);
  Result<> accept_backups(const Settings& settings);
  Result<> note_layout();
  void start_monitor();

  const MemoryShares memory_;
  SystemClock clock_;
  Metrics metrics_;
  Loops loops_;
  Stores stores_;
  activity::Tracker tracker_;
  api::Dispatcher dispatcher_;

  std::unique_ptr<migration::Migrator> migrator_;
  std::unique_ptr<RingNode> ring_;
  std::unique_ptr<messages::BulkLoader> bulk_loader_;
  std::unique_ptr<messages::Service> messages_;
  std::unique_ptr<api::MessageHandlers> message_handlers_;
  std::unique_ptr<api::MessageBatches> message_batches_;
  std::unique_ptr<api::PartitionHandlers> partition_handlers_;

  std::unique_ptr<JobQueue> jobs_;
  Result<> queue_state_;

  std::unique_ptr<api::MigrationHandlers> migration_handlers_;

  // The layout is noted only once a server has started, when these settings are known to be good.
  std::mutex layout_mutex_;
  std::optional<QueueSettings> served_queue_;
  std::unique_ptr<api::BackupHandlers> backup_handlers_;

  std::unique_ptr<activity::Monitor> monitor_;
  std::unique_ptr<api::ActivityHandlers> activity_handlers_;
};

}  // namespace levee::server
