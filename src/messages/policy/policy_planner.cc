#include "messages/policy/policy_planner.h"

#include "messages/chat/side_reads.h"
#include "messages/policy/records.h"

namespace levee::messages {
namespace {

// How far ahead of this node's clock another's may be. It is longer than a lease, so that every
// node knows of an erasure by its cutoff.
constexpr auto kErasureClockMargin = std::chrono::seconds(3);
static_assert(kErasureClockMargin > kPolicyLease);

// A channel's first rule takes over from its account's.
MessageId expired_in_scope(const Policies& policies, const RetentionScope& scope, Time now) {
  if (scope.kind == RetentionScope::Kind::kChannel) {
    return policies.expired_before(scope.name, now);
  }
  const RetentionRule* rule = policies.find_rule(scope);
  return rule == nullptr ? kBeforeAll : rule->expired_before_at(now);
}

}  // namespace

Task<Result<>> PolicyPlanner::plan(const SetRetention& change) {
  store_.policies().invalidate();  // Another node may have had the last turn.
  const PoliciesPtr policies = LEVEE_CO_TRY(co_await store_.policies().get());

  const RetentionRule* current = policies->find_rule(change.scope);
  if (change.days == (current == nullptr ? std::nullopt : current->days)) {
    co_return Result<>();
  }
  if (current == nullptr && policies->rules().size() >= kMaxRetentionRules) {
    co_return fail(Code::kFailedPrecondition,
                   "there are {} retention rules, which is the most that a store takes: give "
                   "accounts a rule instead of their channels",
                   kMaxRetentionRules);
  }

  const SideKey key = rule_key(change.scope);
  LEVEE_CO_TRY(co_await load({key}));

  // Other nodes go on hiding messages by the old rule until their leases end.
  const Time replaced_at = clock_.now() + (store_.is_shared() ? kPolicyLease : Duration(0));
  const RetentionRule rule{change.scope, change.days,
                           expired_in_scope(*policies, change.scope, replaced_at)};
  co_return publish(key, encode_rule(rule));
}

Task<Result<>> PolicyPlanner::plan(const RemoveRetention& removal) {
  const SideKey key = rule_key(removal.rule.scope);
  LEVEE_CO_TRY(co_await load({key}));

  const std::string* stored = draft_.find(key);
  if (stored == nullptr || decode_rule(*stored) != removal.rule) {
    co_return Result<>();
  }
  co_return publish(key, std::nullopt);
}

Task<Result<>> PolicyPlanner::plan(BeginErasure& erasure) {
  if (!erasure.subject.is_valid()) {
    co_return invalid("an erasure is of a user, a user within an account, a channel or an account");
  }

  const Version id = erasure.id ? *erasure.id : versions_.next();
  const Version cutoff = erasure.cutoff.value_or(above_every_node(id));
  erasure.id = id;
  erasure.cutoff = cutoff;

  LEVEE_CO_TRY(co_await load({erasure_key(id), erasure_task_key(id)}));
  draft_.put(erasure_task_key(id), erasure.task);
  co_return publish(erasure_key(id), encode_erasure({id, erasure.subject, cutoff}));
}

Task<Result<>> PolicyPlanner::plan(const UpdateErasure& update) {
  const SideKey key = erasure_key(update.id);
  LEVEE_CO_TRY(co_await load({key, erasure_task_key(update.id)}));

  const std::string* stored = draft_.find(key);
  if (stored == nullptr) {
    co_return no_such_erasure(update.id);
  }
  std::optional<Erasure> erasure = decode_erasure(key.key, *stored);
  if (!erasure) {
    co_return damaged_record(key);
  }

  draft_.put(erasure_task_key(update.id), update.task);
  if (!update.seals) {
    co_return Result<>();
  }
  erasure->sealed =
      std::max(erasure->sealed.value_or(erasure->cutoff), above_every_node(versions_.next()));
  co_return publish(key, encode_erasure(*erasure));
}

ChannelWrites PolicyPlanner::finish() && {
  return {.channel = std::string(kPolicyChannel), .side = std::move(draft_).take_written()};
}

Task<Result<>> PolicyPlanner::load(std::vector<SideKey> keys) {
  for (SideKey& key : keys) {
    draft_.request(std::move(key));
  }
  draft_.request(recent_policies_key());
  return draft_.load(store_);
}

Result<> PolicyPlanner::publish(SideKey key, std::optional<std::string> value) {
  const std::string* stored = draft_.find(recent_policies_key());
  std::optional<RecentPolicies> recent =
      stored == nullptr ? RecentPolicies() : decode_recent_policies(*stored);
  if (!recent) {
    return damaged_record(recent_policies_key());
  }

  const Version version = versions_.next();
  recent->add({key, version, value});
  draft_.put(recent_policies_key(), encode_recent_policies(*recent), version);

  if (value) {
    draft_.put(std::move(key), std::move(*value));
  } else {
    draft_.remove(std::move(key));
  }
  return {};
}

Version PolicyPlanner::above_every_node(Version version) const {
  return store_.is_shared() ? last_id_at(time_of(version) + kErasureClockMargin) : version;
}

}  // namespace levee::messages
