#include "queue/testing/simulation/world.h"

#include <numeric>

namespace levee::queue::simulation {

using namespace std::chrono_literals;

Task<> World::outlast_faults() {
  while (has_faults) {
    co_await cluster.sleep(500ms);
  }
  co_await cluster.sleep(1s);
}

Task<std::vector<Enqueued>> World::enqueue(std::vector<NewJob> jobs) {
  std::vector<Enqueued> replies(jobs.size());
  std::vector<std::size_t> unacknowledged(jobs.size());
  std::iota(unacknowledged.begin(), unacknowledged.end(), 0);

  while (!unacknowledged.empty() && !is_over()) {
    std::vector<NewJob> batch;
    batch.reserve(unacknowledged.size());
    for (const std::size_t index : unacknowledged) {
      batch.push_back(jobs[index]);
    }

    const auto results = co_await service().enqueue(std::move(batch));
    const std::vector<std::size_t> sent = std::exchange(unacknowledged, {});
    for (std::size_t place = 0; place < sent.size(); ++place) {
      const Result<Enqueued> result = results ? results->at(place) : Failure(results.error());
      if (result) {
        replies[sent[place]] = *result;
        histories.try_emplace(result->id);
      } else {
        unacknowledged.push_back(sent[place]);
        tally["jobs refused for a full backlog"] += result.error().message.contains("max_backlog");
      }
    }

    if (!unacknowledged.empty()) {
      co_await cluster.sleep(below(400ms));
    }
  }
  co_return replies;
}

}  // namespace levee::queue::simulation
