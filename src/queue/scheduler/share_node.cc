#include "queue/scheduler/share_node.h"

#include <limits>

#include "base/result.h"

namespace levee::queue {
namespace {

// The least that a job costs, so that instant jobs take turns too.
constexpr Duration kLeastCharge = std::chrono::milliseconds(1);

constexpr Duration kFirstEstimate = std::chrono::seconds(1);

// An estimate moves this fraction of the way towards each job's time: 1 in 4.
constexpr int kEstimateInertia = 4;

}  // namespace

Share::Share(Share& parent, std::string name) : parent_(&parent), name_(std::move(name)) {}

Share& Share::child(const std::string& name) {
  std::unique_ptr<Share>& child = children_[name];
  if (!child) {
    child = std::make_unique<Share>(*this, name);
  }
  return *child;
}

Share* Share::find(const std::string& name) {
  const auto child = children_.find(name);
  return child == children_.end() ? nullptr : child->second.get();
}

Duration Share::estimate() const {
  if (estimate_) {
    return *estimate_;
  }
  return parent_ == nullptr ? kFirstEstimate : parent_->estimate();
}

Share& Share::next(Time now) {
  LEVEE_CHECK(!competing_.empty());

  // A rank only rises while jobs run, so the first is the least once its own is up to date.
  Share* first = competing_.begin()->second;
  while (first->running_ > 0 && first->settled_at_ < now) {
    first->refile(now);
    first = competing_.begin()->second;
  }

  forget_debtors(first->used_);
  return *first;
}

void Share::set_ready(bool is_ready, Time now) {
  is_ready_ = is_ready;
  refile_upwards(now);
}

void Share::set_parked(bool is_parked, Time now) {
  is_parked_ = is_parked;
  refile_upwards(now);
}

void Share::set_weight(double weight, Time now) {
  if (weight != weight_) {
    settle(now);
    weight_ = weight;
  }
}

void Share::start_job(Duration promised, Time now) {
  for (Share* node = this; node->parent_ != nullptr; node = node->parent_) {
    node->settle(now);
    node->tie_ = ++node->parent_->ties_drawn_;
  }
  for (Share* node = this; node != nullptr; node = node->parent_) {
    ++node->running_;
    node->promised_ += promised;
  }
  refile_upwards(now);
}

void Share::end_job(Duration promised, Duration held, Time now) {
  const Duration charged = std::max(held, kLeastCharge);

  for (Share* node = this; node->parent_ != nullptr; node = node->parent_) {
    node->settle(now);
    node->used_ += node->weighted(charged - held);
  }
  for (Share* node = this; node != nullptr; node = node->parent_) {
    const Duration expected = node->estimate_.value_or(charged);
    node->estimate_ = expected + (charged - expected) / kEstimateInertia;
  }
  withdraw_job(promised, now);
}

void Share::withdraw_job(Duration promised, Time now) {
  for (Share* node = this; node->parent_ != nullptr; node = node->parent_) {
    node->settle(now);
  }
  for (Share* node = this; node != nullptr; node = node->parent_) {
    --node->running_;
    node->promised_ -= promised;
  }
  refile_upwards(now);
}

// Charges the running jobs for the time that has passed. What came before this contest kept nobody
// waiting, and is free.
void Share::settle(Time now) {
  if (contest_joined_ != parent_->contest_) {
    contest_joined_ = parent_->contest_;
    settled_at_ = parent_->contest_began_;
    used_ = 0;
  }

  used_ += running_ * weighted(std::max(now - settled_at_, Duration(0)));
  settled_at_ = now;
}

void Share::refile_upwards(Time now) {
  for (Share* node = this; node->parent_ != nullptr;) {
    Share* const parent = node->parent_;
    node->refile(now);

    // With nobody waiting there is nobody to owe. This may destroy the node.
    if (parent->competing_.empty()) {
      parent->forget_debtors(std::numeric_limits<double>::infinity());
    }
    node = parent;
  }
}

// Brings this node's entry in its parent's rankings up to date.
void Share::refile(Time now) {
  const bool was_competing = filed_in_ == &parent_->competing_;
  if (filed_in_ != nullptr) {
    std::exchange(filed_in_, nullptr)->erase(filed_at_);
  }
  settle(now);

  if (has_work() && !is_parked_) {
    if (!was_competing) {
      join(now);
    }
    filed_in_ = &parent_->competing_;
  } else if (!has_work() && running_ == 0) {
    filed_in_ = &parent_->debtors_;
  }

  if (filed_in_ != nullptr) {
    filed_at_ = filed_in_->emplace(Rank{used_ + weighted(promised_), tie_}, this).first;
  }
}

// A newcomer starts level with the sibling that is next, and wins the tie. It brings its debt
// along, but no credit for the time that it was away.
void Share::join(Time now) {
  if (parent_->competing_.empty()) {
    ++parent_->contest_;
    parent_->contest_began_ = now;
    settle(now);
  } else {
    used_ = std::max(used_, parent_->next(now).used_ - weighted(promised_));
  }
  tie_ = -++parent_->ties_drawn_;
}

void Share::forget_debtors(double up_to) {
  while (!debtors_.empty() && debtors_.begin()->first.time <= up_to) {
    const Share* const debtor = debtors_.extract(debtors_.begin()).mapped();
    children_.erase(children_.find(debtor->name_));
  }
}

}  // namespace levee::queue
