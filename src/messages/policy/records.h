#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/policy/policies.h"

// The records of Space::kPolicies, whose scope is kPolicyChannel. A decoder returns nothing for
// bytes that no encoder wrote.
//
//   Group       Key                        Value
//   "rules"     the SHA-256 of its scope   RetentionRule
//   "erasures"  its ID                     Erasure
//   "tasks"     its erasure's ID           bytes that this service doesn't read
//               "recent"                   RecentPolicies
namespace levee::messages {

// The key is a digest, so that the marker of a removed rule holds no name.
SideList rule_list();
SideKey rule_key(const RetentionScope& scope);
std::string encode_rule(const RetentionRule& rule);
std::optional<RetentionRule> decode_rule(std::string_view bytes);

SideList erasure_list();
SideKey erasure_key(Version id);
std::string encode_erasure(const Erasure& erasure);
std::optional<Erasure> decode_erasure(std::string_view key, std::string_view bytes);

SideList erasure_task_list();
SideKey erasure_task_key(Version id);

// Copies of the rules and erasures that were written last. By this one record a node learns both
// whether the policies have changed, and how. It may be stored before the records that it copies.
struct RecentPolicies {
  static constexpr std::size_t kMaxRecords = 32;

  // Adds the newest record, in place of any earlier one with its key.
  void add(SideRecord record);

  Version complete_after = kBeforeAll;  // Every key that was written after this is here.
  std::vector<SideRecord> records;      // With markers, oldest first.

  bool operator==(const RecentPolicies&) const = default;
};

SideKey recent_policies_key();
std::string encode_recent_policies(const RecentPolicies& recent);
std::optional<RecentPolicies> decode_recent_policies(std::string_view bytes);

}  // namespace levee::messages
