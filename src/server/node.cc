#include "server/node.h"

#include <sched.h>

namespace levee::server {
namespace {

// Not the machine's cores: a container or `taskset` may allow fewer.
std::size_t usable_cores() {
  cpu_set_t cores;
  LEVEE_CHECK(sched_getaffinity(0, sizeof(cores), &cores) == 0);
  return CPU_COUNT(&cores);
}

}  // namespace

Result<std::unique_ptr<Node>> Node::open(const Settings& settings) {
  LEVEE_TRY(settings.check());

  auto node = std::make_unique<Node>(settings);
  LEVEE_TRY(node->start_messages(settings));
  return node;
}

Node::Node(const Settings& settings)
    : loops_(settings.threads > 0 ? settings.threads : usable_cores()),
      stores_(settings.stores, clock_),
      dispatcher_(clock_, metrics_) {}

Node::~Node() {
  loops_.stop();
}

Result<> Node::start_messages(const Settings& settings) {
  const messages::ServiceOptions options{
      .node_id = static_cast<int>(settings.node_id),
      .page_cache_bytes = static_cast<std::size_t>(settings.page_cache_mb) << 20,
      .read_spacing = std::chrono::milliseconds(settings.read_spacing_ms),
  };

  message_store_ = LEVEE_TRY(stores_.open_messages(settings.stores.messages_url));
  messages_ =
      std::make_unique<messages::Service>(*message_store_, loops_, clock_, metrics_, options);
  message_handlers_ = std::make_unique<api::MessageHandlers>(dispatcher_, *messages_);
  message_batches_ = std::make_unique<api::MessageBatches>(dispatcher_, *messages_);
  return {};
}

}  // namespace levee::server
