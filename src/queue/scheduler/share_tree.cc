#include "queue/scheduler/share_tree.h"

namespace levee::queue {
namespace {

// One turn in twenty goes to the account's function that has waited longest.
constexpr double kFairTurnsPerOldest = 19;

}  // namespace

ShareNode& ShareTree::leaf(const FunctionIndex::PathView& path) {
  const auto& [account, environment, function] = path;
  return root_.child(account).child(environment).child(function);
}

ShareNode& ShareTree::admit(KnownFunction& function, Time now) {
  ShareNode& account = root_.child(function.account->name);
  const bool had_candidates = account.has_work();
  add(function, now);

  if (!had_candidates && function.account->ready.size() > 1) {
    for (KnownFunction* other = selection_.first_of(*function.account); other != nullptr;
         other = selection_.next_after(*other)) {
      add(*other, now);
    }
  }

  if (account.is_parked()) {
    parked_.erase(account.name());
    account.unpark(function.arrival, now);
  }
  return account;
}

void ShareTree::add(KnownFunction& function, Time now) {
  ShareNode& node = leaf({function.account->name, function.environment, function.list->name});
  if (node.has_work()) {
    return;
  }

  const Candidate added{&group_, &function, &node, function.readiness.waiting_since};
  Candidate& candidate = candidates_.emplace(age_of(added), added).first->second;
  function.candidates.push_back(candidate);
  function.list->candidates.push_back(candidate);

  if (function.estimate > Duration(0)) {
    node.assume_estimate(function.estimate);
  }
  node.set_ready(function.arrival, now);
}

void ShareTree::remove(Candidate& candidate, Time now) {
  const ShareNode& account = candidate.leaf->grandparent();
  erase(candidate, now);

  // That may have been the function whose arrival would unpark the account.
  if (account.is_parked() && account.has_work()) {
    selection_.index().requeue(*any_of(account).function, now);
  } else if (account.is_parked()) {
    parked_.erase(account.name());
  }
}

void ShareTree::erase(Candidate& candidate, Time now) {
  ShareNode& node = *candidate.leaf;
  candidates_.erase(age_of(candidate));
  node.set_idle(now);
}

void ShareTree::evict(const ShareNode& account, Time now) {
  while (account.has_work()) {
    erase(any_of(account), now);
  }
}

void ShareTree::park(const std::string& account, Time now) {
  if (ShareNode* const node = root_.find(account); node != nullptr && node->has_work()) {
    node->park(now);
    parked_.insert(account);
    selection_.index().withhold(*any_of(*node).function);
  }
}

bool ShareTree::evict_parked(Time now) {
  if (parked_.empty()) {
    return false;
  }

  const ShareNode& account = *root_.find(*parked_.begin());
  parked_.erase(parked_.begin());
  while (account.has_work()) {
    Candidate& candidate = any_of(account);
    selection_.index().requeue(*candidate.function, now);
    erase(candidate, now);
  }
  return true;
}

FunctionPath ShareTree::next_of(ShareNode& account, Time now) {
  const ShareNode* function = &account.next(now).next(now);
  const ShareNode* const oldest = oldest_of(account).leaf;

  double& fair_turns = account.turns_since_oldest();
  if (fair_turns >= kFairTurnsPerOldest) {
    fair_turns = 0;
    function = oldest;
  } else {
    // A turn that is shorter than the oldest function's counts for less. Otherwise one turn in
    // twenty would hand a slow backlog most of the account's time.
    fair_turns += std::min(1.0, 1.0 * function->estimate() / oldest->estimate());
  }
  return {account.name(), function->parent()->name(), function->name()};
}

const KnownAccount& ShareTree::known_account(const ShareNode& account) {
  return *any_of(account).function->account;
}

ShareTree::Age ShareTree::age_of(const Candidate& candidate) {
  const ShareNode& node = *candidate.leaf;
  return {&node.grandparent(), candidate.waiting_since, node.parent()->name(), node.name()};
}

void ShareTree::update_age(Candidate& candidate) {
  auto entry = candidates_.extract(age_of(candidate));
  entry.key().waiting_since = entry.mapped().function->readiness.waiting_since;
  entry.mapped().waiting_since = entry.key().waiting_since;
  candidates_.insert(std::move(entry));
}

Candidate& ShareTree::any_of(const ShareNode& account) {
  return candidates_.lower_bound({&account, Time::min()})->second;
}

// A candidate can only seem older than it is, so the first is the oldest once it is up to date.
const Candidate& ShareTree::oldest_of(const ShareNode& account) {
  Candidate* first = &any_of(account);
  while (first->waiting_since != first->function->readiness.waiting_since) {
    update_age(*first);
    first = &any_of(account);
  }
  return *first;
}

}  // namespace levee::queue
