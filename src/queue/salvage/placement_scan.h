#pragma once

#include <map>
#include <string>
#include <vector>

#include "queue/directory/directory.h"
#include "queue/directory/identity.h"
#include "queue/options.h"

namespace levee::queue {

// What the databases of a damaged queue still record about identities, shards and accounts. A
// damaged record is left out, as if it were missing.
struct PlacementScan {
  // What one database has of an account. The record is blank if only jobs or settings are left.
  struct Copy {
    std::string tier;
    AccountRecord record;
  };

  struct Account {
    DirectoryEntry entry;
    std::vector<Copy> copies;
  };

  std::map<std::string, Identity> identities;  // By tier.
  std::map<ShardId, ShardRecord> shards;
  std::map<std::string, Account> accounts;
};

// Changes nothing. Its memory grows with the number of accounts.
Task<Result<PlacementScan>> scan_placement(const Databases& databases);

}  // namespace levee::queue
