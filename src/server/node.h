#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "api/frontend/frontend.h"
#include "api/handlers/activity_handlers.h"
#include "api/handlers/backup_handlers.h"
#include "api/handlers/chat_handlers.h"
#include "api/handlers/erasure_handlers.h"
#include "api/handlers/message_batch_handlers.h"
#include "api/handlers/message_handlers.h"
#include "api/handlers/migration_handlers.h"
#include "api/handlers/partition_handlers.h"
#include "api/handlers/retention_handlers.h"
#include "levee/v1/store_notes.pb.h"
#include "maintenance/backup_runner.h"
#include "messages/import/bulk_loader.h"
#include "migration/migrator.h"
#include "outbox/relay.h"
#include "server/config/memory_split.h"
#include "server/config/settings.h"
#include "server/erasure_node.h"
#include "server/job_queue.h"
#include "server/live_updates.h"
#include "server/ring_node.h"
#include "server/ring_queue.h"
#include "server/search_node.h"
#include "stores/opener.h"
#include "stores/url.h"

namespace levee::server {

// Levee without its frontends: the stores, the services and the dispatcher, running on their loops.
// Destroy it only when no call is in flight.
class Node {
 public:
  // kErasing is a command that runs erasures. Its settings must name all of the folder's stores.
  enum class Purpose { kServing, kOneCommand, kBulkImport, kErasing };

  static Result<std::unique_ptr<Node>> open(const Settings& settings, Purpose purpose,
                                            const Reloadable<client::Credentials>& for_peers = {});

  Node(const Settings& settings, Purpose purpose, const MemorySplit& memory);
  ~Node();

  api::Frontend::Context context() { return {dispatcher_, loops_, clock_, metrics_}; }

  messages::Service& message_service() { return *messages_; }

  // A node for one command still serves messages if its job queue can't be opened. This then holds
  // the error.
  const Result<>& queue_status() const { return queue_status_; }

  // Whether a restore has left erasures, which only kServing and kErasing apply. Blocks.
  Result<bool> has_pending_erasures();

  // The stores that the data folder was last served with. Blocks.
  Result<v1::StoreLayout> recorded_layout();

  bool has_shared_store() const { return migrator_->store().is_shared(); }

  // A server indexes from `join` on, and a command only after this. Not for kBulkImport.
  void start_indexing() { search_->start(); }

  // What a bulk import has added is durable only once this has succeeded. Blocks.
  Result<> flush();

  // Joins the ring, and the other servers of the queue. Call it once the gRPC frontend listens.
  // Until then a node on a shared store takes no writes.
  Result<> join(const Address& own);

  // Call it before the frontends stop, so that requests pass to the other nodes without failing.
  void leave();

 private:
  Result<> start_messages(const Settings& settings, Purpose purpose,
                          const Reloadable<client::Credentials>& for_peers);
  Result<> start_migrator(const Settings& settings, std::function<void()> on_move);
  void create_message_service(const Settings& settings);
  Result<> create_search(const Settings& settings, Purpose purpose);
  Result<> start_jobs(const Settings& settings, Purpose purpose,
                      const Reloadable<client::Credentials>& for_peers);
  void start_relay();
  void count_old_replies();
  void start_migration_handlers(bool has_peers);
  Result<> start_backups(const Settings& settings);
  Result<> update_layout();
  void start_monitor();
  Result<> start_erasures(const Settings& settings, Purpose purpose);

  const MemorySplit memory_;
  SystemClock clock_;
  Metrics metrics_;
  Loops loops_;
  stores::Opener opener_;
  activity::Tracker tracker_;
  api::Dispatcher dispatcher_;

  std::unique_ptr<migration::Migrator> migrator_;
  std::unique_ptr<RingNode> ring_;
  std::unique_ptr<messages::BulkLoader> bulk_loader_;
  std::unique_ptr<messages::Service> messages_;
  std::unique_ptr<api::MessageHandlers> message_handlers_;
  std::unique_ptr<api::MessageBatchHandlers> message_batch_handlers_;
  std::unique_ptr<api::ChatHandlers> chat_handlers_;
  std::unique_ptr<api::PartitionHandlers> partition_handlers_;
  std::unique_ptr<api::RetentionHandlers> retention_handlers_;
  std::unique_ptr<api::ErasureHandlers> erasure_handlers_;
  std::unique_ptr<SearchNode> search_;   // Not for kBulkImport.
  std::unique_ptr<LiveUpdates> live_;    // Only on a server.
  std::optional<Scope> reply_counting_;  // Absent until that has begun.

  std::unique_ptr<JobQueue> jobs_;
  Result<> queue_status_;

  // Only on a server. The jobs of a command's writes wait in their outboxes for one.
  std::unique_ptr<RingQueue> ring_queue_;
  std::unique_ptr<outbox::Relay> relay_;

  std::unique_ptr<api::MigrationHandlers> migration_handlers_;

  // The layout is recorded only once a server has started, when its tiers are known to be good.
  std::mutex layout_mutex_;
  std::optional<stores::TierUrls> served_tiers_;

  std::unique_ptr<maintenance::BackupRunner> backup_runner_;
  std::unique_ptr<api::BackupHandlers> backup_handlers_;

  std::unique_ptr<activity::Monitor> monitor_;
  std::unique_ptr<api::ActivityHandlers> activity_handlers_;

  std::unique_ptr<ErasureNode> erasures_;  // Only for kServing and kErasing.
};

}  // namespace levee::server
