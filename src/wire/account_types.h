#pragma once

#include "levee/v1/accounts.pb.h"
#include "queue/operations/inspection.h"
#include "queue/settings.h"

// Between the messages of accounts.proto and the queue's settings.
namespace levee::wire {

// These give the effective settings: one that has a default is never left out.
v1::Account to_proto(const queue::Account& account);
v1::EnvironmentSettings to_proto(const queue::EnvironmentSettings& settings);
v1::FunctionSettings to_proto(const queue::FunctionSettings& settings);
v1::FunctionDefaults to_proto(const queue::FunctionDefaults& settings);
v1::Function to_proto(const queue::FunctionSummary& function);

// These remove the settings that the patch clears, and replace those that it gives.
Result<> apply_patch(const v1::AccountSettings& patch, queue::AccountSettings& settings);
Result<> apply_patch(const v1::EnvironmentSettings& patch, queue::EnvironmentSettings& settings);
Result<> apply_patch(const v1::FunctionSettings& patch, queue::FunctionSettings& settings);
Result<> apply_patch(const v1::FunctionDefaults& patch, queue::FunctionDefaults& settings);

// The tier that the patch asks for. A tier is where the account is stored and not one of its
// settings, so `apply_patch` ignores it.
std::optional<std::string> tier_in(const v1::AccountSettings& patch);

}  // namespace levee::wire
