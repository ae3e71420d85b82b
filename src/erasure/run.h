#pragma once

#include <optional>
#include <string>

#include "erasure/parts/parts.h"
#include "levee/v1/erasure_notes.pb.h"

namespace levee::erasure {

// Whether the task has nothing left to do. One that is `done` may still have a recheck ahead.
bool is_finished(const v1::ErasureTask& task);

// Takes one erasure through its parts, and stores its task now and then. It belongs to one loop.
class Run {
 public:
  // `stored` holds the bytes that `task` was read from.
  Run(const Context& context, v1::ErasureTask task, std::string stored);

  const v1::Erasure& status() const { return task_.erasure(); }
  messages::Version id() const { return messages::Version{status().id()}; }

  // The bytes that this last read or wrote. If the store has others, another node has run the task.
  const std::string& stored() const { return stored_; }

  // Why the last step failed, if it did.
  const std::optional<Error>& failure() const { return failure_; }

  // Whether the store has the finished task.
  bool has_ended() const { return is_finished(task_) && !must_store_ && !failure_; }

  // Zero if the next step may be taken now.
  Duration time_until_due() const;

  // After a failure the step comes due again, later each time.
  Task<> step();

  // Writes nothing if the task hasn't changed.
  Task<Result<>> store();

 private:
  Task<Result<>> advance();
  Task<Result<>> step_part();
  Part* next_part() const;
  void add_to_status(const v1::ErasureStep& step);
  void end_part(const Part& part);
  void finish(const messages::Erasure& erasure);
  void pause_for(Duration pause);

  const Context context_;
  v1::ErasureTask task_;
  Parts parts_;

  std::string stored_;
  Time stored_at_;
  bool must_store_ = false;  // No further step is taken until the task is stored.
  bool must_seal_ = false;

  Time paused_at_;
  Duration pause_{0};
  std::optional<Error> failure_;
  Duration backoff_{0};
};

}  // namespace levee::erasure
