#include "server/job_queue.h"

#include <random>

#include "engines/rocksdb/queue_kv.h"

namespace levee::server {
namespace {

std::uint64_t fresh_seed() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>()(entropy);
}

}  // namespace

JobQueue::JobQueue(std::shared_ptr<rocks::Database> database, api::Dispatcher& dispatcher,
                   Loop& home, Clock& clock, Metrics& metrics)
    : kv_(std::make_unique<rocks::QueueKv>(std::move(database))),
      service_(*kv_, home, scope_, clock, metrics, fresh_seed()),
      job_handlers_(dispatcher, service_),
      account_handlers_(dispatcher, service_) {}

}  // namespace levee::server
