#pragma once

#include <set>
#include <string>

#include "queue/job.h"
#include "queue/scheduler/share_node.h"

namespace levee::queue {

struct Weights {
  double account = 1;
  double environment = 1;
  double function = 1;
};

// The workers that ask for the same functions. It decides which function gets the next of them.
// Each group is shared out separately, so what a tenant uses of one doesn't count against it in
// another.
class WorkerGroup {
 public:
  // A running job, whose worker time is charged to its function.
  struct Charge {
    ShareNode* function = nullptr;
    Time started_at;
    Duration estimated{0};

    void end(Time now) const;
    void roll_back(Time now) const { function->roll_back_job(estimated, now); }
  };

  // These report that a function has become ready, has another waiting time, or is no longer ready.
  void add(const FunctionPath& path, Time waiting_since, Time now);
  void change_waiting_since(const FunctionPath& path, Time old_waiting_since, Time waiting_since);
  void remove(const FunctionPath& path, Time waiting_since, Time now);

  void set_parked(const std::string& account, bool is_parked, Time now);

  bool has_work() const { return root_.has_work(); }
  bool has_jobs_running() const { return root_.has_jobs_running(); }

  // The function whose turn it is. There must be work.
  FunctionPath next(Time now);

  // The function must have been added, and not removed since.
  Charge start_job(const FunctionPath& path, const Weights& weights, Time now);

 private:
  struct Waiting {
    std::string account;
    Time since;
    std::string environment;
    std::string function;

    auto operator<=>(const Waiting&) const = default;
  };

  ShareNode& leaf(const FunctionPath& path);

  ShareNode root_;
  std::set<Waiting> by_age_;
};

}  // namespace levee::queue
