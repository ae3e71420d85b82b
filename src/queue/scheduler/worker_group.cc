#include "queue/scheduler/worker_group.h"

namespace levee::queue {
namespace {

// One turn in twenty goes to the account's function that has waited longest.
constexpr double kFairTurnsPerOldest = 19;

}  // namespace

void WorkerGroup::Charge::end(Time now) const {
  function->end_job(estimated, std::max(now - started_at, Duration(0)), now);
}

void WorkerGroup::add(const FunctionPath& path, Time waiting_since, Time now) {
  by_age_.insert({path.account, waiting_since, path.environment, path.function});
  leaf(path).set_ready(true, now);
}

void WorkerGroup::change_waiting_since(const FunctionPath& path, Time old_waiting_since,
                                       Time waiting_since) {
  auto entry = by_age_.extract({path.account, old_waiting_since, path.environment, path.function});
  entry.value().since = waiting_since;
  by_age_.insert(std::move(entry));
}

void WorkerGroup::remove(const FunctionPath& path, Time waiting_since, Time now) {
  by_age_.erase({path.account, waiting_since, path.environment, path.function});
  leaf(path).set_ready(false, now);
}

void WorkerGroup::set_parked(const std::string& account, bool is_parked, Time now) {
  if (ShareNode* const node = root_.find(account)) {
    node->set_parked(is_parked, now);
  }
}

FunctionPath WorkerGroup::next(Time now) {
  ShareNode& account = root_.next(now);
  ShareNode& environment = account.next(now);
  const ShareNode& function = environment.next(now);

  const Waiting& oldest = *by_age_.lower_bound({account.name(), Time::min()});
  double& fair_turns = account.turns_since_oldest();
  if (fair_turns >= kFairTurnsPerOldest) {
    fair_turns = 0;
    return {oldest.account, oldest.environment, oldest.function};
  }

  // A turn that is shorter than the oldest function's counts for less. Otherwise one turn in twenty
  // would hand a slow backlog most of the account's time.
  const Duration oldest_takes = account.child(oldest.environment).child(oldest.function).estimate();
  fair_turns += std::min(1.0, 1.0 * function.estimate() / oldest_takes);
  return {account.name(), environment.name(), function.name()};
}

WorkerGroup::Charge WorkerGroup::start_job(const FunctionPath& path, const Weights& weights,
                                           Time now) {
  ShareNode& function = leaf(path);
  ShareNode& environment = *function.parent();

  environment.parent()->set_weight(weights.account, now);
  environment.set_weight(weights.environment, now);
  function.set_weight(weights.function, now);

  const Charge charge{&function, now, function.estimate()};
  function.start_job(charge.estimated, now);
  return charge;
}

ShareNode& WorkerGroup::leaf(const FunctionPath& path) {
  return root_.child(path.account).child(path.environment).child(path.function);
}

}  // namespace levee::queue
