#pragma once

#include <string>

#include "queue/routing/account_router.h"
#include "queue/settings.h"

// Changes settings in the database that holds them, after checking the names. Any loop may call
// these.
namespace levee::queue {

Task<Result<>> edit_account(AccountRouter& router, std::string id, Edit<AccountSettings> edit);
Task<Result<>> edit_environment(AccountRouter& router, std::string account, std::string environment,
                                Edit<EnvironmentSettings> edit);
Task<Result<>> edit_function(AccountRouter& router, FunctionPath path, Edit<FunctionSettings> edit);

// This changes the default tier's record, and then every other tier's copy. It returns once each
// tier has counted the slots of a new shared limit.
Task<Result<>> edit_defaults(AccountRouter& router, std::string function,
                             Edit<FunctionDefaults> edit);

}  // namespace levee::queue
