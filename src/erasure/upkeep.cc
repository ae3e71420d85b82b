#include "erasure/upkeep.h"

#include <algorithm>

#include <spdlog/spdlog.h>

#include "base/text.h"
#include "erasure/channels_in_scope.h"
#include "erasure/pacer.h"
#include "erasure/sweep.h"

namespace levee::erasure {
namespace {

constexpr std::size_t kConcurrentPurges = 16;

// How long the upkeep waits between two rounds of each kind.
struct UpkeepIntervals {
  // A scrub may take all but a small part of `scrub_within`, and must come after these.
  explicit UpkeepIntervals(Duration scrub_within)
      : sweep(std::min<Duration>(scrub_within / 8, std::chrono::days(1))),
        purge(std::min<Duration>(sweep, std::chrono::hours(1))),
        rule_check(std::min<Duration>(purge, std::chrono::seconds(5))),
        first_sweep(std::min<Duration>(purge, std::chrono::minutes(5))),
        first_retry(std::min<Duration>(purge, std::chrono::minutes(1))) {}

  Duration sweep;
  Duration purge;
  Duration rule_check;
  Duration first_sweep;  // After a start, which has other work to do.
  Duration first_retry;  // After a purge has failed. It doubles with each further failure.
};

// One pass over the channels of some retention rules. A channel that fails holds up no other. Its
// expired messages are hidden all the same, so it can wait for the next pass.
class ExpiryPass {
 public:
  ExpiryPass(const UpkeepContext& context, const std::stop_token& stop)
      : context_(context), stop_(stop), pacer_(context.clock, stop) {}

  // Leaves out the rules that are the same in `known`, unless that is null. Returns false if
  // something has failed.
  Task<bool> run(const messages::Policies& policies, const messages::Policies* known) {
    for (const messages::RetentionRule& rule : policies.rules()) {
      const messages::RetentionRule* old = known ? known->find_rule(rule.scope) : nullptr;
      if (old == nullptr || *old != rule) {
        note(co_await apply(rule));
      }
      if (stop_.stop_requested()) {
        co_return true;
      }
    }

    if (failure_) {
      spdlog::warn("some expired messages stay in the store for now: {}",
                   printable(failure_->message));
    }
    co_return !failure_;
  }

 private:
  template <class T>
  void note(const Result<T>& result) {
    if (!result) {
      failure_ = result.error();
    }
  }

  Task<Result<>> apply(const messages::RetentionRule& rule) {
    bool may_remove = !rule.days && context_.deployment.owns(messages::kPolicyChannel);

    std::vector<std::string> channels;
    do {
      const std::string after = channels.empty() ? "" : channels.back();
      channels = LEVEE_CO_TRY(
          co_await channels_in_scope(context_.messages, rule.scope, after, kConcurrentPurges));

      std::vector<Task<Result<bool>>> visits;
      for (const std::string& channel : channels) {
        if (may_remove || context_.deployment.owns(channel)) {
          visits.push_back(visit(channel, rule));
        }
      }
      for (const Result<bool>& is_purged : co_await run_all(std::move(visits))) {
        note(is_purged);
        may_remove = may_remove && is_purged.value_or(false);
      }

      if (!co_await pacer_.rest()) {
        co_return Result<>();
      }
    } while (channels.size() == kConcurrentPurges);

    if (may_remove) {
      const messages::RemoveRetention removal{rule};
      LEVEE_CO_TRY(co_await context_.messages.remove_retention(removal));
    }
    co_return Result<>();
  }

  // Purges the channel if this node owns it. Returns whether the channel has none of the rows that
  // had expired when the rule was last changed.
  Task<Result<bool>> visit(const std::string& channel, const messages::RetentionRule& rule) {
    // A rule may have been lengthened since the pass began. So the policies are read again, and
    // after the time.
    const Time now = context_.clock.now();
    const messages::PoliciesPtr policies = LEVEE_CO_TRY(co_await context_.messages.policies());
    const messages::MessageId before = policies->expired_before(channel, now);

    if (!context_.deployment.owns(channel)) {
      const messages::MessageId hidden_before = std::min(before, rule.expired_before);
      co_return !LEVEE_CO_TRY(co_await has_rows_before(channel, hidden_before));
    }

    // A purge wakes followers and makes work for a scrub, so an empty one is worth avoiding.
    if (LEVEE_CO_TRY(co_await has_rows_before(channel, before))) {
      LEVEE_CO_TRY(co_await context_.messages.write(channel, messages::Purge{before}));
    }
    co_return true;
  }

  Task<Result<bool>> has_rows_before(const std::string& channel, messages::MessageId before) const {
    while (before != messages::kBeforeAll) {
      const messages::RowQuery query{.newest = predecessor(before), .with_markers = true};
      const auto slice = LEVEE_CO_TRY(co_await context_.messages.read_stored(channel, query));
      if (!slice.rows.empty()) {
        co_return true;
      }
      before = slice.stopped_at.value_or(messages::kBeforeAll);
    }
    co_return false;
  }

  const UpkeepContext& context_;
  const std::stop_token stop_;
  Pacer pacer_;
  std::optional<Error> failure_;  // The last one.
};

Task<> keep_purging(const UpkeepContext& context, std::stop_token stop) {
  const UpkeepIntervals intervals(context.scrub_within);
  messages::PoliciesPtr known;  // As at the last pass. Null when all rules are due.
  Time all_applied_at;
  std::optional<Duration> retry_after;  // Until a pass over all rules has succeeded.

  while (!stop.stop_requested()) {
    const Time now = context.clock.now();
    if (!known || std::chrono::abs(now - all_applied_at) >= retry_after.value_or(intervals.purge)) {
      known = nullptr;
      all_applied_at = now;
    }

    const Result<messages::PoliciesPtr> policies = co_await context.messages.policies();
    if (policies && *policies != known) {
      ExpiryPass pass(context, stop);
      if (!co_await pass.run(**policies, known.get())) {
        retry_after = std::clamp(2 * retry_after.value_or(Duration(0)), intervals.first_retry,
                                 intervals.purge);
      } else if (!known) {
        retry_after.reset();
      }
      known = *policies;
    }
    co_await context.clock.sleep(intervals.rule_check, stop);
  }
}

// Returns false if it was cut short: by a stop, by a new owner, or because the stores have changed.
Task<Result<bool>> sweep_all_stores(const UpkeepContext& context, std::stop_token stop) {
  const Stores stores = LEVEE_CO_TRY(co_await context.deployment.stores());
  const messages::PoliciesPtr policies = LEVEE_CO_TRY(co_await context.messages.policies());
  const auto orphans = stores.is_migrating ? Sweep::Orphans::kKept : Sweep::Orphans::kDropped;
  Pacer pacer(context.clock, std::move(stop));

  for (const std::shared_ptr<messages::MessageStore>& store : stores.all) {
    Sweep sweep(store, policies, orphans);
    while (!LEVEE_CO_TRY(co_await sweep.step())) {
      if (!co_await pacer.rest() || !context.deployment.owns(messages::kPolicyChannel)) {
        co_return false;
      }
      const Stores current = LEVEE_CO_TRY(co_await context.deployment.stores());
      if (current.all != stores.all || current.is_migrating != stores.is_migrating) {
        co_return false;
      }
    }
  }
  co_return true;
}

// Nothing records a sweep. So a node tries soon after its start, and then at the shorter interval
// until it has completed one.
Task<> keep_sweeping(const UpkeepContext& context, std::stop_token stop) {
  const UpkeepIntervals intervals(context.scrub_within);
  co_await context.clock.sleep(intervals.first_sweep, stop);

  while (!stop.stop_requested()) {
    Result<bool> is_complete = false;
    if (context.deployment.owns(messages::kPolicyChannel)) {
      is_complete = co_await sweep_all_stores(context, stop);
    }
    if (!is_complete && !stop.stop_requested()) {
      spdlog::warn("the records of deleted messages stay in the store for now: {}",
                   printable(is_complete.error().message));
    }
    co_await context.clock.sleep(is_complete.value_or(false) ? intervals.sweep : intervals.purge,
                                 stop);
  }
}

}  // namespace

Task<> keep_removing_dead_records(UpkeepContext context, std::stop_token stop) {
  co_await continue_as(Tenant::of_operation("retention").id());

  std::vector<Task<>> tasks;
  tasks.push_back(keep_purging(context, stop));
  tasks.push_back(keep_sweeping(context, stop));
  co_await run_all(std::move(tasks));
}

}  // namespace levee::erasure
