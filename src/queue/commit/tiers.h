#pragma once

#include <deque>
#include <string_view>

#include "base/scope.h"
#include "queue/commit/commit_loop.h"

namespace levee::queue {

// The commit loops of a server's tiers, and the state that they share. It belongs to the `home`
// loop.
class Tiers {
 public:
  // Starts their work in `scope`.
  Tiers(const Databases& databases, const Options& options, Loop& home, Scope& scope, Clock& clock,
        Metrics& metrics, std::uint64_t seed);

  CommitLoop& default_tier() { return tiers_.front(); }  // It has the directory.
  std::deque<CommitLoop>& all() { return tiers_; }

  // Fails if this server has no database for it.
  Result<CommitLoop*> find(std::string_view name);

  // These copy the directory's current shards and defaults to one tier, or to every tier.
  Task<Result<>> update_globals(CommitLoop& tier);
  Task<Result<>> propagate_globals();

  void spawn(Task<> task) { scope_.spawn(home_, std::move(task)); }
  std::stop_token stop_token() const { return scope_.token(); }

  ServerId server() const { return load_.server(); }
  Loop& home() { return home_; }
  Clock& clock() { return clock_; }
  const Options& options() const { return options_; }
  Waiters& waiters() { return waiters_; }
  JobWaiters& job_waiters() { return job_waiters_; }
  LoadMeter& load() { return load_; }
  std::mt19937_64& random() { return random_; }

 private:
  Task<> follow_globals(CommitLoop& tier);
  Task<> restore_accounts(CommitLoop& tier);

  const Options options_;
  Loop& home_;
  Scope& scope_;
  Clock& clock_;
  std::mt19937_64 random_;
  Waiters waiters_;
  JobWaiters job_waiters_;
  LoadMeter load_;
  std::deque<CommitLoop> tiers_;
};

// Runs a query on the tier's database, and returns its result or the database's error.
template <class T>
Task<Result<T>> read_from(CommitLoop& tier, std::function<Result<T>(kv::Reader&)> query) {
  Result<T> result;
  LEVEE_CO_TRY(co_await tier.kv().read([&](kv::Reader& reader) { result = query(reader); }));
  co_return result;
}

// The same for a step, once its round has committed.
template <class T>
Task<Result<T>> write_to(CommitLoop& tier, std::function<Result<T>(RoundState&)> step,
                         StepOrigin origin = {}) {
  Result<T> result;
  LEVEE_CO_TRY(
      co_await tier.submit([&](RoundState& round) { result = step(round); }, std::move(origin)));
  co_return result;
}

}  // namespace levee::queue
