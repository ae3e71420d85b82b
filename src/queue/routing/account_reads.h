#pragma once

#include <string>

#include "queue/operations/backlogs.h"
#include "queue/operations/inspection.h"
#include "queue/routing/account_router.h"

// Reads accounts in two steps: the directory says where each is, and that tier's database has its
// settings and counts. Any loop may call these.
namespace levee::queue {

Task<Result<Account>> read_account(AccountRouter& router, std::string id);
Task<Result<Page<Account>>> read_accounts(AccountRouter& router, AccountQuery query);

// The accounts of the ranking that match, as they are now. The cursor is a place in the ranking.
Task<Result<Page<Account>>> read_ranked_accounts(AccountRouter& router, const Backlogs& ranking,
                                                 const AccountQuery& query);

}  // namespace levee::queue
