#pragma once

#include <memory>

#include "api/account_handlers.h"
#include "api/job_handlers.h"

namespace levee::rocks {
class Database;
}

namespace levee::server {

// A node's job queue: its engine, its service and its operations. Destroying it waits for its
// background work, so the loop must still be running.
class JobQueue {
 public:
  JobQueue(std::shared_ptr<rocks::Database> database, api::Dispatcher& dispatcher, Loop& home,
           Clock& clock, Metrics& metrics);
  ~JobQueue() { scope_.stop(); }

 private:
  std::unique_ptr<queue::Kv> kv_;
  Scope scope_;
  queue::Service service_;
  api::JobHandlers job_handlers_;
  api::AccountHandlers account_handlers_;
};

}  // namespace levee::server
