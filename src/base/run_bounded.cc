#include "base/run_bounded.h"

#include <span>

#include "base/loop.h"

namespace levee {
namespace {

Task<> run_worker(std::span<Task<Result<>>>& waiting, Result<>& outcome) {
  while (outcome && !waiting.empty()) {
    Task<Result<>> task = std::move(waiting.front());
    waiting = waiting.subspan(1);

    Result<> result = co_await std::move(task);
    if (outcome) {
      outcome = std::move(result);
    }
  }
}

}  // namespace

Task<Result<>> run_bounded(std::vector<Task<Result<>>> tasks, std::size_t max_concurrent) {
  std::span waiting(tasks);
  Result<> outcome;

  std::vector<Task<>> workers;
  while (workers.size() < std::min(max_concurrent, tasks.size())) {
    workers.push_back(run_worker(waiting, outcome));
  }
  co_await run_all(std::move(workers));
  co_return outcome;
}

}  // namespace levee
