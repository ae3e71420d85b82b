#include "wire/retention_types.h"

#include <algorithm>

#include <absl/strings/escaping.h>

#include "base/tenant.h"
#include "base/text.h"
#include "wire/message_requests.h"

namespace levee::wire {
namespace {

using messages::RetentionScope;

template <class Request>
Result<RetentionScope> to_retention_scope(const Request& request) {
  if (request.has_account() == request.has_channel()) {
    return invalid("give either account or channel");
  }

  if (request.has_channel()) {
    LEVEE_TRY(check_name("channel", request.channel()));
    return RetentionScope{RetentionScope::Kind::kChannel, request.channel()};
  }
  LEVEE_TRY(check_channel_account(request.account()));
  return RetentionScope{RetentionScope::Kind::kAccount, request.account()};
}

template <class Reply>
void set_retention_scope(Reply& reply, const RetentionScope& scope) {
  if (scope.kind == RetentionScope::Kind::kChannel) {
    reply.set_channel(scope.name);
  } else {
    reply.set_account(scope.name);
  }
}

// A list's cursor is its last rule's scope, as in "channel:acme/general".
std::string rule_cursor_of(const v1::RetentionRule& rule) {
  return rule.has_channel() ? "channel:" + rule.channel() : "account:" + rule.account();
}

Result<RetentionScope> parse_rule_cursor(std::string_view cursor) {
  const auto [kind, name] = cut_at(cursor, ':');
  if (cursor.empty() || kind == "account") {
    return RetentionScope{RetentionScope::Kind::kAccount, std::string(name)};
  }
  if (kind == "channel") {
    return RetentionScope{RetentionScope::Kind::kChannel, std::string(name)};
  }
  return invalid("cursor must be from the last page of rules, got {}", quote(cursor));
}

v1::GetRetentionResponse describe_rule(const RetentionScope& scope,
                                       const messages::Policies& policies) {
  const messages::RetentionRule* rule = policies.find_rule(scope);
  const std::optional<int> own = rule == nullptr ? std::nullopt : rule->days;
  const std::optional<int> effective =
      scope.kind == RetentionScope::Kind::kChannel ? policies.days_for(scope.name) : own;

  v1::GetRetentionResponse response;
  set_retention_scope(response, scope);
  if (own) {
    response.set_days(*own);
  }
  if (effective) {
    response.set_effective_days(*effective);
  }
  return response;
}

v1::GetRetentionResponse list_rules(std::span<const messages::RetentionRule> rules,
                                    const RetentionScope& after, std::size_t limit) {
  const auto first = std::ranges::upper_bound(rules, after, {}, &messages::RetentionRule::scope);

  v1::GetRetentionResponse response;
  for (const messages::RetentionRule& rule : std::span(first, rules.end())) {
    if (!rule.days) {
      continue;
    }
    if (std::cmp_equal(response.rules_size(), limit)) {
      response.set_cursor(rule_cursor_of(*response.rules().rbegin()));
      break;
    }

    v1::RetentionRule& listed = *response.add_rules();
    set_retention_scope(listed, rule.scope);
    listed.set_days(*rule.days);
  }
  return response;
}

}  // namespace

Result<messages::SetRetention> to_change(const v1::SetRetentionRequest& request) {
  messages::SetRetention change{.scope = LEVEE_TRY(to_retention_scope(request))};

  for (const std::string& field : request.clear()) {
    if (field != "days") {
      return invalid("only days can be null or cleared, got {}", quote(field));
    }
  }
  if (request.has_days() == (request.clear_size() > 0)) {
    return invalid("give either days, or null for days to clear the rule");
  }
  if (request.has_days()) {
    LEVEE_TRY(check_range("days", request.days(), 1, messages::kMaxRetentionDays));
    change.days = request.days();
  }

  // Otherwise a client that meant to go on counting would delete.
  if (request.has_cursor() && !request.dry_run()) {
    return invalid("cursor goes with dry_run");
  }
  return change;
}

Result<v1::DryRunState> to_dry_run_state(const v1::SetRetentionRequest& request) {
  v1::DryRunState state;
  if (request.cursor().empty()) {
    return state;
  }

  std::string bytes;
  if (absl::WebSafeBase64Unescape(request.cursor(), &bytes) && state.ParseFromString(bytes) &&
      check_name("channel", state.channel()) &&
      (request.has_channel() ? state.channel() == request.channel()
                             : account_of(state.channel()) == request.account())) {
    return state;
  }
  return invalid("cursor must be from the last reply of the same dry run, got {}",
                 quote(request.cursor()));
}

std::string to_cursor(const v1::DryRunState& state) {
  return absl::WebSafeBase64Escape(state.SerializeAsString());
}

v1::SetRetentionResponse to_proto(const messages::SetRetention& change) {
  v1::SetRetentionResponse response;
  set_retention_scope(response, change.scope);
  if (change.days) {
    response.set_days(*change.days);
  }
  return response;
}

Result<v1::GetRetentionResponse> describe_rules(const v1::GetRetentionRequest& request,
                                                const messages::Policies& policies) {
  const std::size_t limit =
      LEVEE_TRY(to_limit(request, messages::kDefaultListLimit, messages::kMaxListLimit));
  const RetentionScope after = LEVEE_TRY(parse_rule_cursor(request.cursor()));

  if (request.has_account() || request.has_channel()) {
    return describe_rule(LEVEE_TRY(to_retention_scope(request)), policies);
  }
  return list_rules(policies.rules(), after, limit);
}

}  // namespace levee::wire
