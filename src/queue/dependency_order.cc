#include "queue/dependency_order.h"

#include <algorithm>
#include <queue>
#include <ranges>
#include <span>

#include <absl/container/flat_hash_map.h>

namespace levee::queue {
namespace {

constexpr std::size_t kCycleIdsShown = 10;

// For each job, the indexes of the jobs that must be applied before it.
using Precedence = std::vector<std::vector<std::size_t>>;

bool may_have_to_move(const NewJob& job) {
  return !job.after.empty() && !job.message;
}

Precedence precedence_of(std::span<const NewJob> jobs) {
  Precedence earlier(jobs.size());

  // The first job with an ID is the one that counts, so its repeats must stay behind it.
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, std::size_t> indexes;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const NewJob& job = jobs[index];
    const auto [first, is_first] = indexes.try_emplace({job.path.account, job.id}, index);
    if (!is_first && !job.id.empty()) {
      earlier[index].push_back(first->second);
    }
  }

  for (std::size_t index = 0; index < jobs.size(); ++index) {
    if (!may_have_to_move(jobs[index])) {
      continue;
    }
    for (const std::string& id : jobs[index].after) {
      if (const auto found = indexes.find({jobs[index].path.account, id}); found != indexes.end()) {
        earlier[index].push_back(found->second);
      }
    }
  }
  return earlier;
}

// Every job that is still held waits for another such job, so a walk along them comes to a cycle.
Failure describe_cycle(std::span<const NewJob> jobs, const Precedence& earlier,
                       const std::vector<std::size_t>& holds) {
  const auto is_held = [&](std::size_t index) { return holds[index] > 0; };

  std::vector<std::size_t> walk;
  std::size_t next = *std::ranges::find_if(std::views::iota(0UZ), is_held);
  while (std::ranges::find(walk, next) == walk.end()) {
    walk.push_back(next);
    next = *std::ranges::find_if(earlier[next], is_held);
  }

  const std::span cycle(std::ranges::find(walk, next), walk.end());
  std::string ids;
  for (const std::size_t index : cycle.first(std::min(cycle.size(), kCycleIdsShown))) {
    ids += fmt::format("{} after ", quote(jobs[index].id));
  }
  return invalid("jobs[{}]: after makes a cycle: {}{}{}", next, ids,
                 cycle.size() > kCycleIdsShown ? "... after " : "", quote(jobs[next].id));
}

// Kahn's algorithm, which always takes the first job that nothing holds.
Result<std::vector<std::size_t>> dependency_order(std::span<const NewJob> jobs) {
  std::vector<std::size_t> order;
  if (std::ranges::none_of(jobs, may_have_to_move)) {
    return order;
  }

  const Precedence earlier = precedence_of(jobs);
  std::vector<std::vector<std::size_t>> later(jobs.size());
  std::vector<std::size_t> holds(jobs.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> free;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    for (const std::size_t prerequisite : earlier[index]) {
      later[prerequisite].push_back(index);
    }
    holds[index] = earlier[index].size();
    if (holds[index] == 0) {
      free.push(index);
    }
  }

  while (!free.empty()) {
    order.push_back(free.top());
    free.pop();
    for (const std::size_t dependent : later[order.back()]) {
      --holds[dependent];
      if (holds[dependent] == 0) {
        free.push(dependent);
      }
    }
  }

  if (order.size() < jobs.size()) {
    return describe_cycle(jobs, earlier, holds);
  }
  if (std::ranges::is_sorted(order)) {
    order.clear();
  }
  return order;
}

}  // namespace

Result<std::vector<std::size_t>> sort_by_dependencies(std::vector<NewJob>& jobs) {
  std::vector<std::size_t> order = LEVEE_TRY(dependency_order(jobs));
  if (!order.empty()) {
    std::vector<NewJob> sorted;
    sorted.reserve(jobs.size());
    for (const std::size_t index : order) {
      sorted.push_back(std::move(jobs[index]));
    }
    jobs = std::move(sorted);
  }
  return order;
}

}  // namespace levee::queue
