#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/time.h"

namespace levee::queue {

// A node of the tree that shares out worker time: the root, an account, an environment, or, as a
// leaf, a function. Siblings compete, and the one that has held the least worker time for its
// weight goes next. Everything costs the logarithm of the number of siblings.
//
// A node that is idle and owes nothing is destroyed, so a pointer to one is good only while it is
// ready or has a job running. docs/queue.md gives the rules with their reasons.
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

  // How long a job here is expected to hold its worker. Until one has ended, the parent knows best.
  Duration estimate() const;

  // The child whose turn it is. There must be work.
  ShareNode& next(Time now);

  // For a leaf: whether it has a job that could start.
  void set_ready(bool is_ready, Time now);

  // A parked node doesn't compete, whatever work it has.
  void set_parked(bool is_parked, Time now);

  void set_weight(double weight, Time now);

  // For a leaf: a job starts or ends. `promised` is the estimate at its start.
  void start_job(Duration estimated, Time now);
  void end_job(Duration estimated, Duration held, Time now);

  // Ends a job whose lease was never committed, and so says nothing of how long jobs take.
  void roll_back_job(Duration estimated, Time now);

  // For an account: its fair turns since its last oldest-first turn.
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

  // As a competitor.
  double weight_ = 1;
  double virtual_time_ = 0;  // Microseconds of worker time over weight, up to `settled_at_`.
  Time accrued_until_;
  std::int64_t joined_busy_period_ = 0;
  std::int64_t tie_breaker_ = 0;
  std::int64_t running_ = 0;
  Duration estimated_{0};  // The estimates of the running jobs.
  std::optional<Duration> estimate_;
  double turns_since_oldest_ = 0;
  bool is_ready_ = false;
  bool is_parked_ = false;
  Ranking* ranked_in_ = nullptr;
  Ranking::iterator rank_entry_;

  // As a parent. A contest lasts for as long as some child has work waiting.
  std::map<std::string, std::unique_ptr<ShareNode>> children_;
  Ranking competing_;
  Ranking debtors_;  // Idle, but still ahead of those who compete.
  std::int64_t busy_period_ = 0;
  Time busy_since_;
  std::int64_t tie_counter_ = 0;
};

}  // namespace levee::queue
