#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "base/coalescer.h"
#include "base/loop.h"
#include "messages/policy/policy_reader.h"

namespace levee::messages {

// A node's copy of the policies, which is read when it is first needed. Any of the loops may call
// it, and each has a pointer of its own, so that using the copy takes no lock.
//
// On a shared store the copy lasts for kPolicyLease. Halfway through, one caller on each loop
// renews it, while the others go on with what they have.
class PolicyCache {
 public:
  PolicyCache(LiveStore& store, Loops& loops, Clock& clock);

  // See Service::policies.
  Task<Result<PoliciesPtr>> get();

  // What `get` would give, or null if that might have to read. It is valid until the caller waits.
  const Policies* peek() const;

  // Makes later calls read the store. Call it after a write to the policies, and after a move to
  // another store, from any thread.
  void invalidate() { ++generation_; }

 private:
  struct Copy {
    PoliciesPtr policies;

    // These are from before its read began.
    std::uint64_t generation = 0;
    bool is_shared = false;
    Time read_at;
  };

  struct LoopCopy {
    Copy copy;
    bool is_renewing = false;
  };

  bool is_younger(const Copy& copy, Duration age) const;
  Task<Result<Copy>> share_renewal();
  Task<Result<Copy>> renew();

  LiveStore& store_;
  const Clock& clock_;
  std::atomic<std::uint64_t> generation_ = 1;
  std::vector<LoopCopy> by_loop_;

  // The rest belong to the home loop.
  Loop& home_;
  Coalescer<Result<Copy>> renewals_;
  PolicyReader reader_;
  Copy newest_;
};

}  // namespace levee::messages
