#pragma once

#include <list>
#include <stop_token>
#include <string>

#include "base/clock.h"
#include "base/signal.h"
#include "queue/scheduler/scheduler.h"

namespace levee::queue {

// Names a worker group: the workers of one pool that ask for the same functions.
struct WorkerGroupName {
  std::string pool;
  Scheduler::FunctionList functions;

  auto fields(this auto& self) { return std::tie(self.pool, self.functions); }
  auto operator<=>(const WorkerGroupName&) const = default;
};

// Queries about the levels of worker groups. The schedulers belong to the engine's thread during
// a round, so a query waits until the commit loop is between two. It belongs to that loop.
class LevelQueries {
 public:
  // Notifies `was_asked` of each new query.
  LevelQueries(Clock& clock, Signal& was_asked) : clock_(clock), was_asked_(was_asked) {}

  // Returns a level that was read after the call, or nothing if `timeout` passes first.
  Task<std::optional<GroupLevel>> read(const WorkerGroupName& group, Duration timeout,
                                       std::stop_token stop);

  // The same, but goes on waiting while the group has no work.
  Task<GroupLevel> wait_for_work(const WorkerGroupName& group, Duration timeout,
                                 std::stop_token stop);

  // Whether a `read` has timed out, and the commit loop has still not come by.
  bool is_stalled() const { return is_stalled_; }
  std::size_t size() const { return queries_.size(); }

  void answer(const std::function<GroupLevel(const WorkerGroupName&)>& level_of_group);

 private:
  struct Query {
    const WorkerGroupName& group;
    bool waits_for_work = false;
    std::optional<GroupLevel> level;
    bool is_answered = false;
    Signal answered;
  };

  Task<std::optional<GroupLevel>> ask(Query query, Duration timeout, std::stop_token stop);

  Clock& clock_;
  Signal& was_asked_;
  std::list<Query*> queries_;
  bool is_stalled_ = false;
};

}  // namespace levee::queue
