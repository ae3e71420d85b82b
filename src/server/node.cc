#include "server/node.h"

#include <future>

#include <sched.h>

#include "maintenance/erasure_ledger.h"
#include "stores/layout.h"
#include "stores/old_stores.h"
#include "stores/url.h"

namespace levee::server {
namespace {

// How long the start waits for an upgraded store's replies to be counted. The count then goes on.
constexpr auto kLongestWaitForReplyCounts = std::chrono::seconds(3);

// A container or `taskset` may allow fewer cores than the machine has.
std::size_t usable_cores() {
  cpu_set_t cores;
  LEVEE_CHECK(sched_getaffinity(0, sizeof(cores), &cores) == 0);
  return CPU_COUNT(&cores);
}

std::size_t loop_count(const Settings& settings, Node::Purpose purpose) {
  if (purpose == Node::Purpose::kBulkImport) {
    return 1;  // The BulkLoader belongs to a single loop.
  }
  return settings.threads > 0 ? settings.threads : usable_cores();
}

std::optional<Duration> scrub_period(const Settings& settings, Node::Purpose purpose) {
  return purpose == Node::Purpose::kServing ? std::optional(settings.scrub_within()) : std::nullopt;
}

Task<> count_replies_and_tell(messages::Service& service, messages::OwnsChannel owns,
                              std::stop_token stop, std::promise<void> done) {
  co_await service.count_old_replies(std::move(owns), std::move(stop));
  done.set_value();
}

}  // namespace

Result<std::unique_ptr<Node>> Node::open(const Settings& settings, Purpose purpose,
                                         const Reloadable<client::Credentials>& for_peers) {
  LEVEE_TRY(settings.check());
  const MemorySplit memory =
      LEVEE_TRY(split_memory(settings.stores.memory, settings.page_cache_mb));

  auto node = std::make_unique<Node>(settings, purpose, memory);
  LEVEE_TRY(node->start_messages(settings, purpose, for_peers));
  LEVEE_TRY(node->start_jobs(settings, purpose, for_peers));
  if (purpose == Purpose::kServing) {
    LEVEE_TRY(node->search_->prepare_folder());
    node->live_ =
        std::make_unique<LiveUpdates>(*node->messages_, node->ring_->membership(), node->context());
    node->ring_->forward_requests();
    node->start_migration_handlers(!settings.peers.empty());
    LEVEE_TRY(node->start_backups(settings));
    node->start_monitor();
    node->start_relay();
  } else {
    node->ring_->membership().join_when_needed();
  }

  // This comes after the other handlers, because erasures call the dispatcher at once.
  if (purpose == Purpose::kServing || purpose == Purpose::kErasing) {
    LEVEE_TRY(node->start_erasures(settings, purpose));
  }

  // On a shared store that waits for `join`, which gives this node its channels.
  if (purpose != Purpose::kBulkImport && !node->ring_->membership().is_shared()) {
    node->count_old_replies();
  }
  return node;
}

Node::Node(const Settings& settings, Purpose purpose, const MemorySplit& memory)
    : memory_(memory),
      loops_(loop_count(settings, purpose)),
      opener_(settings.stores, clock_, metrics_, {.memory_bytes = memory.embedded_bytes}),
      tracker_(loops_, clock_, metrics_),
      dispatcher_(clock_, metrics_, tracker_) {}

Node::~Node() {
  std::ignore = flush();
  if (erasures_) {
    erasures_->stop();
  }
  if (search_) {
    search_->stop();
  }
  backup_runner_.reset();
  monitor_.reset();
  if (relay_) {
    relay_->stop();
  }
  if (reply_counting_) {
    reply_counting_->stop();
  }
  if (messages_) {
    messages_->stop();
  }
  if (live_) {
    live_->stop();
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

Result<bool> Node::has_pending_erasures() {
  return !LEVEE_TRY(maintenance::pending_erasures(opener_)).empty();
}

Result<v1::StoreLayout> Node::recorded_layout() {
  return stores::recorded_layout(opener_);
}

Result<> Node::flush() {
  return bulk_loader_ ? block_on(loops_.at(0), bulk_loader_->flush()) : Result<>();
}

Result<> Node::join(const Address& own) {
  LEVEE_TRY(ring_->join(own, *jobs_));
  jobs_->join(ring_->announced_address().value_or(own));

  start_indexing();
  ring_->watch_owners([this] {
    relay_->sweep_soon();
    erasures_->on_new_owners();
    search_->on_new_owners();
  });
  erasures_->start_upkeep();
  if (!reply_counting_) {
    count_old_replies();
  }
  return {};
}

void Node::leave() {
  // The relay can settle only the channels that this node still owns. Their next owners take over
  // what it leaves.
  if (ring_->has_other_members()) {
    relay_->stop();
  }
  jobs_->leave();
  ring_->membership().hand_over();
}

Result<> Node::start_messages(const Settings& settings, Purpose purpose,
                              const Reloadable<client::Credentials>& for_peers) {
  const auto open_store =
      [this](const std::string& url,
             migration::IfMissing if_missing) -> Result<std::unique_ptr<messages::MessageStore>> {
    auto store = LEVEE_TRY(opener_.open_messages(url, if_missing == migration::IfMissing::kCreate));
    LEVEE_TRY(update_layout());
    return store;
  };

  migration::Migrator::Options migrator_options{
      .node_id = [this] { return ring_->membership().node_id(); },
      .url = LEVEE_TRY(opener_.resolve(settings.stores.messages_url)),
      .checkpoint_file = std::filesystem::path(settings.stores.data) / "migration.sqlite",
      .open_store = open_store,
      .old_stores = stores::old_stores_of(opener_, clock_),
      .coordinates = purpose == Purpose::kServing,
      .policies = [this] { return messages_->policies(); },
  };

  migrator_ =
      std::make_unique<migration::Migrator>(std::move(migrator_options), loops_, clock_, metrics_);
  ring_ = LEVEE_TRY(RingNode::create(settings, for_peers, opener_, *migrator_, context()));

  if (purpose == Purpose::kBulkImport) {
    // Whether bulk loading is possible is known only once the migrator has found the messages. An
    // import reads no pages, so it has none to forget when they move.
    LEVEE_TRY(start_migrator(settings, [] {}));
    if (messages::MessageStore* const own_store = migrator_->sole_store()) {
      bulk_loader_ = std::make_unique<messages::BulkLoader>(*own_store);
    }
    create_message_service(settings);
  } else {
    create_message_service(settings);
    LEVEE_TRY(create_search(settings, purpose));
    LEVEE_TRY(start_migrator(settings, [this] { messages_->forget_pages(); }));
  }

  message_handlers_ = std::make_unique<api::MessageHandlers>(dispatcher_, *messages_, clock_);
  message_batch_handlers_ = std::make_unique<api::MessageBatchHandlers>(dispatcher_, *messages_);
  chat_handlers_ = std::make_unique<api::ChatHandlers>(dispatcher_, *messages_, clock_);
  partition_handlers_ = std::make_unique<api::PartitionHandlers>(dispatcher_, *messages_);
  retention_handlers_ = std::make_unique<api::RetentionHandlers>(dispatcher_, *messages_, clock_);
  erasure_handlers_ = std::make_unique<api::ErasureHandlers>(dispatcher_, *messages_);
  return {};
}

// `on_move` is called on a loop each time that reads begin to come from another store.
Result<> Node::start_migrator(const Settings& settings, std::function<void()> on_move) {
  LEVEE_TRY(migrator_->start([this, on_move = std::move(on_move)] {
    on_move();
    ring_->follow_store();
    if (search_) {
      search_->on_new_store();
    }
  }));
  ring_->follow_store();

  if (!settings.peers.empty() && !migrator_->store().is_shared()) {
    return invalid("--peers needs a store that all the nodes share: give --messages cql://...");
  }
  return {};
}

void Node::create_message_service(const Settings& settings) {
  messages::ServiceOptions options{
      .node_id = static_cast<int>(settings.node_id.value_or(0)),
      .ownership = bulk_loader_ ? nullptr : &ring_->membership(),
      .page_cache_bytes = memory_.page_cache_bytes,
      .read_spacing = std::chrono::milliseconds(settings.read_spacing_ms),
      .tracker = &tracker_,
  };
  messages::LiveStore& store = bulk_loader_ ? *bulk_loader_ : migrator_->store();
  messages_ = std::make_unique<messages::Service>(store, loops_, clock_, metrics_, options);
}

Result<> Node::create_search(const Settings& settings, Purpose purpose) {
  search_ = LEVEE_TRY(SearchNode::create(
      {context(), opener_, *ring_, *messages_, memory_.search, scrub_period(settings, purpose)}));
  return {};
}

Result<> Node::start_jobs(const Settings& settings, Purpose purpose,
                          const Reloadable<client::Credentials>& for_peers) {
  const bool needs_queue = purpose == Purpose::kServing || purpose == Purpose::kErasing;
  const JobQueue::Context parts{dispatcher_, loops_.at(0), clock_, metrics_, for_peers};
  Result<std::unique_ptr<JobQueue>> opened = JobQueue::open(settings, needs_queue, opener_, parts);

  if (opened) {
    jobs_ = std::move(*opened);
  } else {
    queue_status_ = Failure(opened.error());
  }
  return needs_queue ? queue_status_ : Result<>();
}

void Node::start_relay() {
  ring_queue_ = std::make_unique<RingQueue>(jobs_->service(), ring_->forwarder(), tracker_);
  relay_ = std::make_unique<outbox::Relay>(outbox::Context{.messages = *messages_,
                                                           .queue = *ring_queue_,
                                                           .owns = ring_->owns_channel(),
                                                           .home = loops_.at(0),
                                                           .clock = clock_,
                                                           .metrics = metrics_});
}

void Node::count_old_replies() {
  std::promise<void> done;
  const std::future<void> counted = done.get_future();

  Scope& scope = reply_counting_.emplace();
  scope.spawn(loops_.at(0), count_replies_and_tell(*messages_, ring_->owns_channel(), scope.token(),
                                                   std::move(done)));
  counted.wait_for(kLongestWaitForReplyCounts);
}

void Node::start_migration_handlers(bool has_peers) {
  const auto resolve_url = [this, has_peers](const std::string& url) -> Result<std::string> {
    if (url.empty()) {
      return invalid("to is required: the URL of the new store");
    }
    if ((has_peers || ring_->has_other_members()) && !stores::is_shared_message_store(url)) {
      return fail(Code::kFailedPrecondition,
                  "only one node can serve an embedded store: stop the others, "
                  "and start this one without --peers");
    }
    return opener_.resolve(url);
  };
  migration_handlers_ = std::make_unique<api::MigrationHandlers>(
      dispatcher_, migrator_->coordinator(), loops_.at(0), ring_->membership(), resolve_url);
}

Result<> Node::start_backups(const Settings& settings) {
  backup_runner_ = std::make_unique<maintenance::BackupRunner>(opener_, clock_);
  backup_handlers_ = std::make_unique<api::BackupHandlers>(dispatcher_, *backup_runner_);

  {
    const std::scoped_lock lock(layout_mutex_);
    served_tiers_ = LEVEE_TRY(settings.queue.urls());
  }
  return update_layout();
}

Result<> Node::update_layout() {
  const std::scoped_lock lock(layout_mutex_);
  return served_tiers_ ? stores::record_layout(opener_, *served_tiers_) : Result<>();
}

void Node::start_monitor() {
  monitor_ = std::make_unique<activity::Monitor>(tracker_, loops_.at(0), clock_, metrics_);
  activity_handlers_ = std::make_unique<api::ActivityHandlers>(
      dispatcher_, *monitor_, [this] { return ring_->membership().node_id().value_or(0); });
}

Result<> Node::start_erasures(const Settings& settings, Purpose purpose) {
  const ErasureNode::Parts parts{.context = context(),
                                 .opener = opener_,
                                 .migrator = *migrator_,
                                 .ring = *ring_,
                                 .messages = *messages_,
                                 .jobs = *jobs_,
                                 .indexer = search_->indexer()};
  erasures_ = std::make_unique<ErasureNode>(parts, scrub_period(settings, purpose));
  return erasures_->start();
}

}  // namespace levee::server
