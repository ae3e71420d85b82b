#pragma once

#include <optional>

#include "levee/v1/erasure_notes.pb.h"
#include "messages/policy/writes.h"

// Between the messages of the service Retention and the message service's types. What comes from a
// request is checked.
namespace levee::wire {

Result<messages::SetRetention> to_change(const v1::SetRetentionRequest& request);

// Where the request's dry run goes on. Its channel is within the request's scope.
Result<v1::DryRunState> to_dry_run_state(const v1::SetRetentionRequest& request);
std::string to_cursor(const v1::DryRunState& state);

// It has nothing of a dry run.
v1::SetRetentionResponse to_proto(const messages::SetRetention& change);

// The rule that the request names, or else a page of the list.
Result<v1::GetRetentionResponse> describe_rules(const v1::GetRetentionRequest& request,
                                                const messages::Policies& policies);

}  // namespace levee::wire
