#pragma once

#include "messages/chat/side_draft.h"
#include "messages/policy/filtered_store.h"
#include "messages/policy/writes.h"

namespace levee::messages {

// Plans one write to the policies, which has a turn of kPolicyChannel to itself. It only reads.
class PolicyPlanner {
 public:
  PolicyPlanner(FilteredStore& store, const Clock& clock, VersionSource& versions)
      : store_(store), clock_(clock), versions_(versions), draft_(versions) {}

  // Call one of these. A BeginErasure is given its `id` and `cutoff`, if it has none.
  Task<Result<>> plan(const SetRetention& change);
  Task<Result<>> plan(const RemoveRetention& removal);
  Task<Result<>> plan(BeginErasure& erasure);
  Task<Result<>> plan(const UpdateErasure& update);

  ChannelWrites finish() &&;

 private:
  Task<Result<>> load(std::vector<SideKey> keys);

  // Writes a rule or an erasure, or without a value removes it, and lists it as recent.
  Result<> publish(SideKey key, std::optional<std::string> value);

  // A version that is at or above all that any node has drawn before `version`.
  Version above_every_node(Version version) const;

  FilteredStore& store_;
  const Clock& clock_;
  VersionSource& versions_;
  SideDraft draft_;
};

}  // namespace levee::messages
