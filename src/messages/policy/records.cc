#include "messages/policy/records.h"

#include <algorithm>

#include "base/bytes.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

SideList policy_list(std::string_view group) {
  return {Space::kPolicies, std::string(kPolicyChannel), std::string(group)};
}

std::string bytes_of_digest(const Sha256& digest) {
  return {digest.begin(), digest.end()};
}

}  // namespace

SideList rule_list() {
  return policy_list("rules");
}

SideKey rule_key(const RetentionScope& scope) {
  const std::string name = ByteWriter().byte(std::to_underlying(scope.kind)).raw(scope.name).take();
  return {rule_list(), bytes_of_digest(sha256_of(name))};
}

std::string encode_rule(const RetentionRule& rule) {
  ByteWriter out;
  out.byte(std::to_underlying(rule.scope.kind)).sized(rule.scope.name);
  return out.varint(rule.days.value_or(0)).ascending(number(rule.expired_before)).take();
}

std::optional<RetentionRule> decode_rule(std::string_view bytes) {
  using Kind = RetentionScope::Kind;

  ByteReader in(bytes);
  RetentionRule rule;
  rule.scope.kind = static_cast<Kind>(in.byte());
  rule.scope.name = in.sized();
  const std::uint64_t days = in.varint();
  rule.expired_before = MessageId{in.ascending()};

  const bool has_kind = rule.scope.kind == Kind::kAccount || rule.scope.kind == Kind::kChannel;
  if (!in.ok() || !in.at_end() || !has_kind || days > kMaxRetentionDays) {
    return std::nullopt;
  }
  if (days > 0) {
    rule.days = static_cast<int>(days);
  }
  return rule;
}

SideList erasure_list() {
  return policy_list("erasures");
}

SideKey erasure_key(Version id) {
  return {erasure_list(), encode_id(id)};
}

std::string encode_erasure(const Erasure& erasure) {
  const auto& [user, account, channel] = erasure.subject;

  ByteWriter out;
  out.sized(user ? bytes_of_digest(*user) : "").sized(account).sized(channel);
  out.ascending(number(erasure.cutoff));
  if (erasure.sealed) {
    out.ascending(number(*erasure.sealed));
  }
  return out.take();
}

std::optional<Erasure> decode_erasure(std::string_view key, std::string_view bytes) {
  ByteReader in(bytes);
  Erasure erasure;
  const std::string_view user = in.sized();
  erasure.subject.account = in.sized();
  erasure.subject.channel = in.sized();
  erasure.cutoff = Version{in.ascending()};
  if (!in.at_end()) {
    erasure.sealed = Version{in.ascending()};
  }

  if (user.size() == sizeof(UserDigest)) {
    std::ranges::copy(user, erasure.subject.user.emplace().begin());
  } else if (!user.empty()) {
    in.reject();
  }

  const std::optional<Version> id = decode_id(key);
  if (!id || !in.ok() || !in.at_end() || !erasure.subject.is_valid()) {
    return std::nullopt;
  }
  erasure.id = *id;
  return erasure;
}

SideList erasure_task_list() {
  return policy_list("tasks");
}

SideKey erasure_task_key(Version id) {
  return {erasure_task_list(), encode_id(id)};
}

void RecentPolicies::add(SideRecord record) {
  std::erase_if(records, [&](const SideRecord& each) { return each.key == record.key; });
  records.push_back(std::move(record));

  if (records.size() > kMaxRecords) {
    complete_after = records.front().version;
    records.erase(records.begin());
  }
}

SideKey recent_policies_key() {
  return {policy_list(""), "recent"};
}

std::string encode_recent_policies(const RecentPolicies& recent) {
  ByteWriter out;
  out.ascending(number(recent.complete_after));
  for (const SideRecord& record : recent.records) {
    out.sized(record.key.list.group).sized(record.key.key).sized(encode_side_value(record));
  }
  return out.take();
}

std::optional<RecentPolicies> decode_recent_policies(std::string_view bytes) {
  ByteReader in(bytes);
  RecentPolicies recent{.complete_after = Version{in.ascending()}};

  while (in.ok() && !in.at_end()) {
    SideKey key{policy_list(in.sized()), std::string(in.sized())};
    std::optional<SideRecord> record = decode_side_value(std::move(key), in.sized());
    if (!record) {
      return std::nullopt;
    }
    recent.records.push_back(std::move(*record));
  }
  return in.ok() ? std::optional(std::move(recent)) : std::nullopt;
}

}  // namespace levee::messages
