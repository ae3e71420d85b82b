#pragma once

#include <list>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "base/metrics.h"
#include "base/signal.h"
#include "erasure/run.h"

namespace levee::erasure {

// Erasures of a user in every account count as one more account's.
inline constexpr std::size_t kMaxUnfinishedPerAccount = 1000;

// Runs the recorded erasures while this node owns kPolicyChannel. Its next owner resumes them from
// their stored tasks. One step runs at a time. The accounts take turns, and so do the erasures of
// one account.
//
// It belongs to its home loop, except where a method says otherwise.
class Eraser {
 public:
  Eraser(const Context& context, Loop& home, Metrics& metrics);

  // Until a stop.
  Task<> run(std::stop_token stop);

  // Call it when another node may have run erasures, because channels have changed owners.
  void reload_soon();

  // Records a new erasure. Only the owner of kPolicyChannel can. Any loop may call it.
  Task<Result<v1::Erasure>> start(messages::Subject subject);

  // Whether the job queue came from the same backup as the messages.
  enum class Queue { kRestored, kUntouched };

  // Records the erasures that a restored store lacks, and waits for `run` to finish them. It fails
  // if one meets an error while its data can still be read. After that point it only stops waiting.
  Task<Result<>> apply_after_restore(std::vector<messages::Erasure> erasures, Queue queue);

 private:
  using Runs = std::list<Run>;

  Task<Result<v1::Erasure>> record(messages::Subject subject);
  Task<Result<>> wait_for(messages::Version id);

  // Gives the task a Run, unless it is finished or has one.
  Result<v1::ErasureTask> adopt(messages::StoredTask stored);
  void forget(Runs::iterator run);
  Task<Result<>> reload_if_due();

  Task<> step_while_due(std::stop_token stop);
  Task<bool> step_one_of(Runs& runs);
  Task<> store_all();
  Duration time_until_due() const;

  const Context context_;
  Loop& home_;
  Gauge& unfinished_;
  Counter& failures_;

  // Others may add to these, but only `run` removes.
  std::map<std::string, Runs> runs_by_account_;
  std::map<messages::Version, Runs::iterator> runs_by_id_;

  bool needs_reload_ = true;
  Time reloaded_at_;
  Signal woken_;
};

}  // namespace levee::erasure
