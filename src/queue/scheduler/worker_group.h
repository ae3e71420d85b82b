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

// The workers that ask for the same functions, and who gets them next. Each fleet is shared out by
// itself, so what a tenant takes of one doesn't count against it in another.
class WorkerGroup {
 public:
  // A job that is being charged for.
  struct Charge {
    ShareNode* function = nullptr;
    Time started_at;
    Duration estimated{0};

    void end(Time now) const;
    void roll_back(Time now) const { function->roll_back_job(estimated, now); }
  };

  // A function can start a job, has been waiting since another time, or can no longer start one.
  void add(const FunctionPath& path, Time waiting_since, Time now);
  void change_waiting_since(const FunctionPath& path, Time old_waiting_since, Time waiting_since);
  void remove(const FunctionPath& path, Time waiting_since, Time now);

  void set_parked(const std::string& account, bool is_parked, Time now);

  bool has_work() const { return root_.has_work(); }
  bool has_jobs_running() const { return root_.has_jobs_running(); }

  // Whose turn it is. There must be work.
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
