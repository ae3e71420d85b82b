#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "messages/chat/queries.h"
#include "messages/policy/writes.h"

namespace levee::messages {

// Reads a store's policies, again and again. After the first time that takes one lookup, unless
// more has changed than RecentPolicies holds.
class PolicyReader {
 public:
  explicit PolicyReader(LiveStore& store) : store_(store) {}

  // Calls must not overlap. It gives the same pointer for as long as nothing changes.
  Task<Result<PoliciesPtr>> read();

 private:
  Task<Result<>> read_list(SideList list);
  Result<> take_in(std::span<const SideRecord> records);
  PoliciesPtr build() const;

  LiveStore& store_;

  // The version of the RecentPolicies that the members below reflect. Absent if they reflect none.
  std::optional<Version> revision_;

  std::map<std::string, RetentionRule> rules_;  // These two are by their records' keys.
  std::map<std::string, Erasure> erasures_;
  PoliciesPtr policies_;
};

// See Service::erasure_task and Service::erasure_tasks.
Task<Result<std::string>> find_erasure_task(LiveStore& store, Version id);
Task<Result<Listing<StoredTask>>> list_erasure_tasks(LiveStore& store, ListQuery query);

Failure no_such_erasure(Version id);

}  // namespace levee::messages
