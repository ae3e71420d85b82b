#include "server/node.h"

#include <sched.h>

#include "server/backup.h"
#include "server/layout.h"
#include "server/old_stores.h"

namespace levee::server {
namespace {

// Not the machine's cores: a container or `taskset` may allow fewer.
std::size_t usable_cores() {
  cpu_set_t cores;
  LEVEE_CHECK(sched_getaffinity(0, sizeof(cores), &cores) == 0);
  return CPU_COUNT(&cores);
}

std::size_t loop_count(const Settings& settings, Node::Purpose purpose) {
  if (purpose == Node::Purpose::kBulkImport) {
    return 1;  // The BulkLoader belongs to one.
  }
  return settings.threads > 0 ? settings.threads : usable_cores();
}

}  // namespace

Result<std::unique_ptr<Node>> Node::open(const Settings& settings, Purpose purpose,
                                         const client::Credentials& for_peers) {
  LEVEE_TRY(settings.check());
  const MemoryShares memory =
      LEVEE_TRY(divide_memory(settings.stores.memory, settings.page_cache_mb));

  auto node = std::make_unique<Node>(settings, purpose, memory);
  LEVEE_TRY(node->start_messages(settings, purpose, for_peers));
  LEVEE_TRY(node->start_jobs(settings, purpose));
  if (purpose == Purpose::kServing) {
    node->ring_->forward_requests();
    node->accept_migrations(!settings.peers.empty());
    LEVEE_TRY(node->accept_backups(settings));
    node->start_monitor();
  } else {
    node->ring_->membership().join_when_needed();
  }
  return node;
}

Node::Node(const Settings& settings, Purpose purpose, const MemoryShares& memory)
    : memory_(memory),
      loops_(loop_count(settings, purpose)),
      stores_(settings.stores, clock_, metrics_, {.memory_bytes = memory.embedded_bytes}),
      tracker_(loops_, clock_, metrics_),
      dispatcher_(clock_, metrics_, tracker_) {}

Node::~Node() {
  std::ignore = flush();
  backup_handlers_.reset();
  monitor_.reset();
  if (messages_) {
    messages_->stop();
  }
  if (ring_) {
    ring_->stop();
  }
  jobs_.reset();
  if (migrator_) {
    migrator_->stop();
  }
  loops_.stop();
}

Result<> Node::flush() {
  return bulk_loader_ ? block_on(loops_.at(0), bulk_loader_->flush()) : Result<>();
}

Result<> Node::start_messages(const Settings& settings, Purpose purpose,
                              const client::Credentials& for_peers) {
  const auto open_store =
      [this](const std::string& url,
             migration::IfMissing if_missing) -> Result<std::unique_ptr<messages::MessageStore>> {
    auto store = LEVEE_TRY(stores_.open_messages(url, if_missing == migration::IfMissing::kCreate));
    LEVEE_TRY(note_layout());
    return store;
  };

  migration::Migrator::Options moving{
      .node_id = [this] { return ring_->membership().node_id(); },
      .url = LEVEE_TRY(stores_.resolve(settings.stores.messages_url)),
      .checkpoint_file = std::filesystem::path(settings.stores.data) / "migration.sqlite",
      .open_store = open_store,
      .old_stores = old_stores_of(stores_, clock_),
      .coordinates = purpose == Purpose::kServing,
  };

  migrator_ = std::make_unique<migration::Migrator>(std::move(moving), loops_, clock_, metrics_);
  ring_ = LEVEE_TRY(RingNode::create(settings, for_peers, stores_, *migrator_, context()));

  messages::ServiceOptions options{
      .node_id = static_cast<int>(settings.node_id.value_or(0)),
      .ownership = &ring_->membership(),
      .page_cache_bytes = memory_.page_cache_bytes,
      .read_spacing = std::chrono::milliseconds(settings.read_spacing_ms),
      .tracker = &tracker_,
  };
  messages_ =
      std::make_unique<messages::Service>(migrator_->store(), loops_, clock_, metrics_, options);

  LEVEE_TRY(migrator_->start([this] {
    messages_->forget_pages();
    ring_->follow_store();
  }));
  ring_->follow_store();
  if (!settings.peers.empty() && !migrator_->store().is_shared()) {
    return invalid("--peers needs a store that all the nodes share: give --messages cql://...");
  }

  // Only now is it known where the messages are. A sole store stays the truth, so the migrator
  // won't call back while the service is replaced.
  messages::MessageStore* const own_store = migrator_->sole_store();
  if (purpose == Purpose::kBulkImport && own_store != nullptr) {
    messages_->stop();
    options.ownership = nullptr;
    bulk_loader_ = std::make_unique<messages::BulkLoader>(*own_store);
    messages_ =
        std::make_unique<messages::Service>(*bulk_loader_, loops_, clock_, metrics_, options);
  }

  message_handlers_ = std::make_unique<api::MessageHandlers>(dispatcher_, *messages_, clock_);
  message_batches_ = std::make_unique<api::MessageBatches>(dispatcher_, *messages_);
  partition_handlers_ = std::make_unique<api::PartitionHandlers>(dispatcher_, *messages_);
  return {};
}

Result<> Node::start_jobs(const Settings& settings, Purpose purpose) {
  const bool is_serving = purpose == Purpose::kServing;
  Result<std::unique_ptr<JobQueue>> opened =
      JobQueue::open(settings, is_serving, stores_, {dispatcher_, loops_.at(0), clock_, metrics_});

  if (opened) {
    jobs_ = std::move(*opened);
  } else {
    queue_state_ = Failure(opened.error());
  }
  return is_serving ? queue_state_ : Result<>();
}

void Node::accept_migrations(bool has_peers) {
  const auto resolve_url = [this, has_peers](const std::string& url) -> Result<std::string> {
    if (url.empty()) {
      return invalid("to is required: the URL of the new store");
    }
    if ((has_peers || ring_->has_other_members()) && !url.starts_with(cql::kUrlScheme)) {
      return fail(Code::kFailedPrecondition,
                  "only one node can serve an embedded store: stop the others, "
                  "and start this one without --peers");
    }
    return stores_.resolve(url);
  };
  migration_handlers_ = std::make_unique<api::MigrationHandlers>(
      dispatcher_, migrator_->coordinator(), loops_.at(0), ring_->membership(), resolve_url);
}

Result<> Node::accept_backups(const Settings& settings) {
  backup_handlers_ = std::make_unique<api::BackupHandlers>(
      dispatcher_, clock_, std::bind_front(take_backup, std::ref(stores_), std::cref(clock_)));

  {
    const std::scoped_lock lock(layout_mutex_);
    served_queue_ = settings.queue;
  }
  return note_layout();
}

Result<> Node::note_layout() {
  const std::scoped_lock lock(layout_mutex_);
  return served_queue_ ? record_layout(stores_, *served_queue_) : Result<>();
}

void Node::start_monitor() {
  monitor_ = std::make_unique<activity::Monitor>(tracker_, loops_.at(0), clock_, metrics_);
  activity_handlers_ = std::make_unique<api::ActivityHandlers>(
      dispatcher_, *monitor_, [this] { return ring_->membership().node_id().value_or(0); });
}

}  // namespace levee::server
