#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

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
class ShareNode {
 public:
  ShareNode() = default;
  ShareNode(ShareNode& parent, std::string name);
  ShareNode(const ShareNode&) = delete;

  const std::string& name() const { return name_; }
  ShareNode* parent() const { return parent_; }

  // Creates the child if it is missing.
  ShareNode& child(const std::string& name);
  ShareNode* find(const std::string& name);

  bool has_work() const { return is_ready_ || !competing_.empty(); }
  bool has_jobs_running() const { return running_ > 0; }

  // How long a job here is expected to hold its worker. Until one has ended, the parent's estimate
  // is used.
  Duration estimate() const;

  // The child whose turn it is. There must be work.
  ShareNode& next(Time now);

  // For a leaf: whether it has a job that could start.
  void set_ready(bool is_ready, Time now);

  // A parked node doesn't compete, whatever work it has.
  void set_parked(bool is_parked, Time now);

  void set_weight(double weight, Time now);

  // For a leaf: a job starts or ends. `estimated` is the estimate at its start.
  void start_job(Duration estimated, Time now);
  void end_job(Duration estimated, Duration held, Time now);

  // Ends a job whose lease was never committed. That doesn't change the estimate.
  void roll_back_job(Duration estimated, Time now);

  // For an account: how many fair turns it has had since its longest-waiting function was given one
  // out of order.
  double& turns_since_oldest() { return turns_since_oldest_; }

 private:
  struct Rank {
    double time = 0;
    std::int64_t tie_breaker = 0;

    auto operator<=>(const Rank&) const = default;
  };
  using Ranking = std::map<Rank, ShareNode*>;

  double weighted(Duration time) const { return time.count() / weight_; }
  void accrue(Time now);
  void rerank_upwards(Time now);
  void rerank(Time now);
  void join(Time now);
  void forget_debtors(double up_to);

  ShareNode* const parent_ = nullptr;
  const std::string name_;

  // The node's state among its siblings.
  double weight_ = 1;
  double virtual_time_ = 0;  // Microseconds of worker time over weight, up to `accrued_until_`.
  Time accrued_until_;
  std::int64_t joined_busy_period_ = 0;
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
  std::map<std::string, std::unique_ptr<ShareNode>> children_;
  Ranking competing_;
  Ranking debtors_;  // Idle children that are still ahead of the competing ones.
  std::int64_t busy_period_ = 0;
  Time busy_since_;
  std::int64_t tie_counter_ = 0;
};

}  // namespace levee::queue
