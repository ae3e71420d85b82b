#include "search/indexer/context.h"

#include <spdlog/spdlog.h>

namespace levee::search {
namespace {

// Failures that are closer together than this count as one outage.
constexpr Duration kOutageEndsAfter = std::chrono::minutes(1);

}  // namespace

// The first loop already runs the job queue, so the last one is home.
IndexerContext::IndexerContext(messages::Service& service, Index& written, Loops& all_loops,
                               Clock& time, Metrics& metrics, IndexerOptions chosen)
    : messages(service),
      index(written),
      loops(all_loops),
      home(all_loops.at(all_loops.size() - 1)),
      clock(time),
      options(std::move(chosen)),
      indexed_messages(metrics.counter("levee_search_indexed_messages_total",
                                       "Messages written to the search index.")),
      failures(metrics.counter("levee_search_indexing_failures_total",
                               "Steps of indexing that failed, and are tried again.")),
      accounts_catching_up(metrics.gauge("levee_search_accounts_catching_up",
                                         "Accounts whose index is catching up from the store.")) {}

void IndexerContext::report(const Result<>& outcome) {
  if (outcome || is_stopping()) {
    return;
  }

  failures.Increment();
  const Time now = clock.now();
  if (std::exchange(last_failure, now) < now - kOutageEndsAfter) {
    spdlog::warn("Indexing for search has failed, and will be retried: {}",
                 outcome.error().message);
  }
}

}  // namespace levee::search
