#pragma once

#include <memory>

#include "api/front.h"
#include "api/message_batches.h"
#include "api/message_handlers.h"
#include "server/settings.h"

namespace levee::server {

// Levee without its fronts: the stores, the services and the dispatcher, running on their loops.
// Destroy it only when no call is in flight.
class Node {
 public:
  static Result<std::unique_ptr<Node>> open(const Settings& settings);

  explicit Node(const Settings& settings);
  ~Node();

  api::Front::Context context() { return {dispatcher_, loops_, clock_, metrics_}; }

 private:
  Result<> start_messages(const Settings& settings);

  SystemClock clock_;
  Metrics metrics_;
  Loops loops_;
  Stores stores_;
  api::Dispatcher dispatcher_;

  std::unique_ptr<messages::MessageStore> message_store_;
  std::unique_ptr<messages::Service> messages_;
  std::unique_ptr<api::MessageHandlers> message_handlers_;
  std::unique_ptr<api::MessageBatches> message_batches_;
};

}  // namespace levee::server
