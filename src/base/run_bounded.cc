#include "base/run_bounded.h"

#include <span>

#include "base/loop.h"

namespace levee {
namespace {

Task<> work_through(std::span<Task<Result<>>>& waiting, Result<>& outcome) {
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

Task<Result<>> side_by_side(std::vector<Task<Result<>>> tasks, std::size_t at_once) {
  std::span waiting(tasks);
  Result<> outcome;

  std::vector<Task<>> workers;
  while (workers.size() < std::min(at_once, tasks.size())) {
    workers.push_back(work_through(waiting, outcome));
  }
  co_await run_all(std::move(workers));
  co_return outcome;
}

}  // namespace levee
