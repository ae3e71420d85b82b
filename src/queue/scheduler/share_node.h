#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <absl/container/flat_hash_map.h>

#include "base/time.h"

namespace levee::queue {

// A node of the tree that shares out worker time by hierarchical weighted fair queueing. It is the
// root, an account, an environment or, as a leaf, a function. Among siblings, the one with the
// least virtual time goes next: the worker time that it has used, divided by its weight. Every call
// costs the logarithm of the number of siblings.
//
// A node's debt is the virtual time by which it is ahead of the siblings that are waiting. An idle
// node without debt is destroyed, so a pointer to a node is valid only while it is ready or has a
// job running. docs/queue.md gives the rules with their reasons.
//
// Accounts are compared across servers, so the root leaves their levels to its owner: it doesn't
// raise an account that begins to compete, and forgets one only when it is told to.
class ShareNode {
 public:
  struct Rank {
    double time = 0;
    std::int64_t tie_breaker = 0;  // Minus its arrival, until it starts a job.

    auto operator<=>(const Rank&) const = default;
  };

  ShareNode() = default;
  ShareNode(ShareNode& parent, std::string_view name);
  ShareNode(const ShareNode&) = delete;

  const std::string& name() const { return name_; }
  ShareNode* parent() const { return parent_; }
  ShareNode& grandparent() const { return *parent_->parent_; }

  // Creates the child if it is missing.
  ShareNode& child(std::string_view name);
  ShareNode* find(std::string_view name);

  std::size_t child_count() const { return children_.size(); }
  std::int64_t competing_count() const { return std::ssize(competing_); }
  std::int64_t debtor_count() const { return std::ssize(debtors_); }

  bool has_work() const { return is_ready_ || !competing_.empty(); }
  bool has_jobs_running() const { return running_ > 0; }
  bool is_parked() const { return is_parked_; }
  bool is_competing() const { return has_work() && !is_parked_; }

  // How long a job here is expected to hold its worker. Until one has ended, the parent's estimate
  // is used.
  Duration estimate() const;

  // Gives this node and its ancestors an estimate, where they have none.
  void assume_estimate(Duration estimate);

  // The virtual time that a job here is expected to add.
  double job_cost() const { return weighted(estimate()); }

  // For an account: its virtual time, and that with the estimates of its running jobs.
  double virtual_time_at(Time now) const;
  Rank rank_at(Time now) const;

  // For an account: takes away any credit that it has against `level`.
  void raise_to(double level, Time now);

  // The child whose turn it is. There must be work. `next` also forgets the debts that are paid.
  ShareNode& first(Time now);
  ShareNode& next(Time now);

  // These destroy idle children.
  void forget_debtors(double up_to);
  void forget_least_debtor();

  // For a leaf: whether it has a job that could start. Of the siblings that begin to compete at one
  // level, the one with the highest `arrival` goes first.
  void set_ready(std::int64_t arrival, Time now);
  void set_idle(Time now);

  // A parked node doesn't compete, whatever work it has.
  void park(Time now);
  void unpark(std::int64_t arrival, Time now);

  void set_weight(double weight, Time now);

  // For a leaf: a job starts or ends. `estimated` is the estimate at its start. `end_job`
  // returns the new one.
  void start_job(Duration estimated, Time now);
  Duration end_job(Duration estimated, Duration held, Time now);

  // Ends a job whose lease was never committed. That doesn't change the estimate.
  void roll_back_job(Duration estimated, Time now);

  // For an account: how many fair turns it has had since its longest-waiting function was given one
  // out of order.
  double& turns_since_oldest() { return turns_since_oldest_; }

 private:
  using Ranking = std::multimap<Rank, ShareNode*>;

  bool is_root() const { return parent_ == nullptr; }
  double weighted(Duration time) const { return time.count() / weight_; }
  void accrue(Time now);
  void rerank_upwards(Time now);
  void rerank(Time now);
  void join(Time now);

  ShareNode* const parent_ = nullptr;
  const std::string name_;

  // The node's state among its siblings.
  double weight_ = 1;
  double virtual_time_ = 0;  // Microseconds of worker time over weight, up to `accrued_until_`.
  Time accrued_until_;
  std::int64_t joined_busy_period_ = 0;
  std::int64_t arrival_ = 0;
  std::int64_t tie_breaker_ = 0;
  std::int64_t running_ = 0;
  Duration running_estimates_{0};  // The sum of the estimates of the running jobs.
  std::optional<Duration> estimate_;
  double turns_since_oldest_ = 0;
  bool is_ready_ = false;
  bool is_parked_ = false;
  Ranking* ranked_in_ = nullptr;
  Ranking::iterator rank_entry_;

  // The node's state as a parent. A busy period lasts for as long as some child has work waiting.
  absl::flat_hash_map<std::string_view, std::unique_ptr<ShareNode>> children_;
  Ranking competing_;
  Ranking debtors_;  // Idle children that are still ahead of the competing ones.
  std::int64_t busy_period_ = 0;
  Time busy_since_;
  std::int64_t tie_counter_ = 0;
};

}  // namespace levee::queue
