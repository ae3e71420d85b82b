#pragma once

#include <string>

#include <xxhash.h>

#include "queue/storage/records.h"

// The claim of an account whose own worker waits for a shared limit. It is a LimitClaim without a
// pool. Its `shard` is a hash of the account, and its `level` is how many laps of the other
// accounts it has yet to wait for.
namespace levee::queue {

inline bool is_account_claim(const LimitClaim& claim) {
  return claim.pool.empty();
}

inline LimitClaim account_claim(const std::string& account, double laps) {
  return {.shard = static_cast<ShardId>(XXH3_64bits(account.data(), account.size())),
          .level = laps};
}

inline bool is_claim_of(const std::string& account, const LimitClaim& claim) {
  return claim == account_claim(account, claim.level);
}

}  // namespace levee::queue
