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

ShareNode::ShareNode(ShareNode& parent, std::string_view name) : parent_(&parent), name_(name) {}

ShareNode& ShareNode::child(std::string_view name) {
  if (ShareNode* const known = find(name)) {
    return *known;
  }

  auto created = std::make_unique<ShareNode>(*this, name);
  const std::string_view key = created->name_;
  return *children_.emplace(key, std::move(created)).first->second;
}

ShareNode* ShareNode::find(std::string_view name) {
  const auto child = children_.find(name);
  return child == children_.end() ? nullptr : child->second.get();
}

Duration ShareNode::estimate() const {
  if (estimate_) {
    return *estimate_;
  }
  return is_root() ? kFirstEstimate : parent_->estimate();
}

void ShareNode::assume_estimate(Duration estimate) {
  for (ShareNode* node = this; !node->is_root() && !node->estimate_; node = node->parent_) {
    node->estimate_ = estimate;
  }
}

double ShareNode::virtual_time_at(Time now) const {
  return virtual_time_ + running_ * weighted(std::max(now - accrued_until_, Duration(0)));
}

ShareNode::Rank ShareNode::rank_at(Time now) const {
  return {virtual_time_at(now) + weighted(running_estimates_), tie_breaker_};
}

void ShareNode::raise_to(double level, Time now) {
  if (rank_at(now).time < level) {
    accrue(now);
    virtual_time_ = level - weighted(running_estimates_);
    rerank(now);
  }
}

ShareNode& ShareNode::first(Time now) {
  LEVEE_CHECK(!competing_.empty());

  // A rank only rises while jobs run. So the first child really has the least rank, once its own
  // rank is up to date.
  ShareNode* least = competing_.begin()->second;
  while (least->running_ > 0 && least->accrued_until_ < now) {
    least->rerank(now);
    least = competing_.begin()->second;
  }
  return *least;
}

ShareNode& ShareNode::next(Time now) {
  ShareNode& least = first(now);
  forget_debtors(least.virtual_time_);
  return least;
}

void ShareNode::set_ready(std::int64_t arrival, Time now) {
  for (ShareNode* node = this; !node->is_root(); node = node->parent_) {
    node->arrival_ = arrival;
  }
  is_ready_ = true;
  rerank_upwards(now);
}

void ShareNode::set_idle(Time now) {
  is_ready_ = false;
  rerank_upwards(now);
}

void ShareNode::park(Time now) {
  is_parked_ = true;
  rerank_upwards(now);
}

void ShareNode::unpark(std::int64_t arrival, Time now) {
  arrival_ = arrival;
  is_parked_ = false;
  rerank_upwards(now);
}

void ShareNode::set_weight(double weight, Time now) {
  if (weight != weight_) {
    accrue(now);
    weight_ = weight;
  }
}

void ShareNode::start_job(Duration estimated, Time now) {
  for (ShareNode* node = this; !node->is_root(); node = node->parent_) {
    node->accrue(now);
    node->tie_breaker_ = ++node->parent_->tie_counter_;
  }
  for (ShareNode* node = this; node != nullptr; node = node->parent_) {
    ++node->running_;
    node->running_estimates_ += estimated;
  }
  rerank_upwards(now);
}

Duration ShareNode::end_job(Duration estimated, Duration held, Time now) {
  const Duration charged = std::max(held, kMinCharge);

  for (ShareNode* node = this; !node->is_root(); node = node->parent_) {
    node->accrue(now);
    node->virtual_time_ += node->weighted(charged - held);
  }
  for (ShareNode* node = this; node != nullptr; node = node->parent_) {
    const Duration expected = node->estimate_.value_or(charged);
    node->estimate_ = expected + (charged - expected) / kEstimateInertia;
  }

  const Duration new_estimate = *estimate_;
  roll_back_job(estimated, now);  // This may destroy the node.
  return new_estimate;
}

void ShareNode::roll_back_job(Duration estimated, Time now) {
  for (ShareNode* node = this; !node->is_root(); node = node->parent_) {
    node->accrue(now);
  }
  for (ShareNode* node = this; node != nullptr; node = node->parent_) {
    --node->running_;
    node->running_estimates_ -= estimated;
  }
  rerank_upwards(now);
}

// Charges the running jobs for the time that has passed. Time before this busy period is free,
// because it kept nobody waiting. The root has only one busy period.
void ShareNode::accrue(Time now) {
  if (joined_busy_period_ != parent_->busy_period_) {
    joined_busy_period_ = parent_->busy_period_;
    accrued_until_ = parent_->busy_since_;
    virtual_time_ = 0;
  }

  virtual_time_ = virtual_time_at(now);
  accrued_until_ = now;
}

void ShareNode::rerank_upwards(Time now) {
  for (ShareNode* node = this; !node->is_root();) {
    ShareNode* const parent = node->parent_;
    node->rerank(now);

    // Debts are dropped when no sibling is waiting. This may destroy the node.
    if (parent->competing_.empty() && !parent->is_root()) {
      parent->forget_debtors(std::numeric_limits<double>::infinity());
    }
    node = parent;
  }
}

// Brings this node's entry in its parent's rankings up to date.
void ShareNode::rerank(Time now) {
  const bool was_competing = ranked_in_ == &parent_->competing_;
  Ranking::node_type entry;
  if (ranked_in_ != nullptr) {
    entry = std::exchange(ranked_in_, nullptr)->extract(rank_entry_);
  }
  accrue(now);

  if (is_competing()) {
    if (!was_competing) {
      join(now);
    }
    ranked_in_ = &parent_->competing_;
  } else if (!has_work() && running_ == 0) {
    ranked_in_ = &parent_->debtors_;
  } else {
    return;
  }

  if (entry) {
    entry.key() = rank_at(now);
    rank_entry_ = ranked_in_->insert(std::move(entry));
  } else {
    rank_entry_ = ranked_in_->emplace(rank_at(now), this);
  }
}

// A node that begins to compete starts level with the sibling that is next, and wins the tie. It
// keeps its debt, but gets no credit for the time that it was idle.
void ShareNode::join(Time now) {
  tie_breaker_ = -arrival_;
  if (parent_->is_root()) {
    return;
  }

  if (parent_->competing_.empty()) {
    ++parent_->busy_period_;
    parent_->busy_since_ = now;
    accrue(now);
  } else {
    virtual_time_ =
        std::max(virtual_time_, parent_->next(now).virtual_time_ - weighted(running_estimates_));
  }
}

void ShareNode::forget_debtors(double up_to) {
  while (!debtors_.empty() && debtors_.begin()->first.time <= up_to) {
    forget_least_debtor();
  }
}

void ShareNode::forget_least_debtor() {
  const ShareNode* const debtor = debtors_.extract(debtors_.begin()).mapped();
  children_.erase(children_.find(debtor->name_));
}

}  // namespace levee::queue
