#include "queue/scheduler/share_node.h"

#include <limits>

#include "base/result.h"

namespace levee::queue {
namespace {

// The least that a job costs, so that instant jobs take turns too.
constexpr Duration kMinCharge = std::chrono::milliseconds(1);

constexpr Duration kFirstEstimate = std::chrono::seconds(1);

// An estimate moves this fraction of the way towards each job's time: 1 in 4.
constexpr int kEstimateInertia = 4;

}  // namespace

ShareNode::ShareNode(ShareNode& parent, std::string name)
    : parent_(&parent), name_(std::move(name)) {}

ShareNode& ShareNode::child(const std::string& name) {
  std::unique_ptr<ShareNode>& child = children_[name];
  if (!child) {
    child = std::make_unique<ShareNode>(*this, name);
  }
  return *child;
}

ShareNode* ShareNode::find(const std::string& name) {
  const auto child = children_.find(name);
  return child == children_.end() ? nullptr : child->second.get();
}

Duration ShareNode::estimate() const {
  if (estimate_) {
    return *estimate_;
  }
  return parent_ == nullptr ? kFirstEstimate : parent_->estimate();
}

ShareNode& ShareNode::next(Time now) {
  LEVEE_CHECK(!competing_.empty());

  // A rank only rises while jobs run. So the first child really has the least rank, once its own
  // rank is up to date.
  ShareNode* first = competing_.begin()->second;
  while (first->running_ > 0 && first->accrued_until_ < now) {
    first->rerank(now);
    first = competing_.begin()->second;
  }

  forget_debtors(first->virtual_time_);
  return *first;
}

void ShareNode::set_ready(bool is_ready, Time now) {
  is_ready_ = is_ready;
  rerank_upwards(now);
}

void ShareNode::set_parked(bool is_parked, Time now) {
  is_parked_ = is_parked;
  rerank_upwards(now);
}

void ShareNode::set_weight(double weight, Time now) {
  if (weight != weight_) {
    accrue(now);
    weight_ = weight;
  }
}

void ShareNode::start_job(Duration estimated, Time now) {
  for (ShareNode* node = this; node->parent_ != nullptr; node = node->parent_) {
    node->accrue(now);
    node->tie_breaker_ = ++node->parent_->tie_counter_;
  }
  for (ShareNode* node = this; node != nullptr; node = node->parent_) {
    ++node->running_;
    node->running_estimates_ += estimated;
  }
  rerank_upwards(now);
}

void ShareNode::end_job(Duration estimated, Duration held, Time now) {
  const Duration charged = std::max(held, kMinCharge);

  for (ShareNode* node = this; node->parent_ != nullptr; node = node->parent_) {
    node->accrue(now);
    node->virtual_time_ += node->weighted(charged - held);
  }
  for (ShareNode* node = this; node != nullptr; node = node->parent_) {
    const Duration expected = node->estimate_.value_or(charged);
    node->estimate_ = expected + (charged - expected) / kEstimateInertia;
  }
  roll_back_job(estimated, now);
}

void ShareNode::roll_back_job(Duration estimated, Time now) {
  for (ShareNode* node = this; node->parent_ != nullptr; node = node->parent_) {
    node->accrue(now);
  }
  for (ShareNode* node = this; node != nullptr; node = node->parent_) {
    --node->running_;
    node->running_estimates_ -= estimated;
  }
  rerank_upwards(now);
}

// Charges the running jobs for the time that has passed. Time before this busy period is free,
// because it kept nobody waiting.
void ShareNode::accrue(Time now) {
  if (joined_busy_period_ != parent_->busy_period_) {
    joined_busy_period_ = parent_->busy_period_;
    accrued_until_ = parent_->busy_since_;
    virtual_time_ = 0;
  }

  virtual_time_ += running_ * weighted(std::max(now - accrued_until_, Duration(0)));
  accrued_until_ = now;
}

void ShareNode::rerank_upwards(Time now) {
  for (ShareNode* node = this; node->parent_ != nullptr;) {
    ShareNode* const parent = node->parent_;
    node->rerank(now);

    // Debts are dropped when no sibling is waiting. This may destroy the node.
    if (parent->competing_.empty()) {
      parent->forget_debtors(std::numeric_limits<double>::infinity());
    }
    node = parent;
  }
}

// Brings this node's entry in its parent's rankings up to date.
void ShareNode::rerank(Time now) {
  const bool was_competing = ranked_in_ == &parent_->competing_;
  if (ranked_in_ != nullptr) {
    std::exchange(ranked_in_, nullptr)->erase(rank_entry_);
  }
  accrue(now);

  if (has_work() && !is_parked_) {
    if (!was_competing) {
      join(now);
    }
    ranked_in_ = &parent_->competing_;
  } else if (!has_work() && running_ == 0) {
    ranked_in_ = &parent_->debtors_;
  }

  if (ranked_in_ != nullptr) {
    rank_entry_ =
        ranked_in_->emplace(Rank{virtual_time_ + weighted(running_estimates_), tie_breaker_}, this)
            .first;
  }
}

// A node that begins to compete starts level with the sibling that is next, and wins the tie. It
// keeps its debt, but gets no credit for the time that it was idle.
void ShareNode::join(Time now) {
  if (parent_->competing_.empty()) {
    ++parent_->busy_period_;
    parent_->busy_since_ = now;
    accrue(now);
  } else {
    virtual_time_ =
        std::max(virtual_time_, parent_->next(now).virtual_time_ - weighted(running_estimates_));
  }
  tie_breaker_ = -++parent_->tie_counter_;
}

void ShareNode::forget_debtors(double up_to) {
  while (!debtors_.empty() && debtors_.begin()->first.time <= up_to) {
    const ShareNode* const debtor = debtors_.extract(debtors_.begin()).mapped();
    children_.erase(children_.find(debtor->name_));
  }
}

}  // namespace levee::queue
