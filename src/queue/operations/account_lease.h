#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "queue/operations/lease.h"

// A lease from one account. Its worker is shared with nobody, so no scheduler chooses for it or
// charges for it: the account's ready functions take turns, in the order of their records.
namespace levee::queue {

// A search through an account's function records, which goes round them once.
struct FunctionScan {
  // Begins after the function that was served last, if that is one of the account's.
  static FunctionScan after(const std::string& account, const FunctionPath& last_served);

  std::deque<kv::KeyRange> unread;
  std::vector<FunctionPath> ready;  // What its latest piece has found.
  bool has_met_shared_limit = false;
};

// Reads a bounded piece. The request's functions must be sorted.
FunctionScan continue_scan(kv::Reader& reader, const std::string& account,
                           const LeaseRequest& request, FunctionScan scan, Time now);

// By function: the claim for which a shared limit's room is being kept.
using Deferrals = std::map<std::string, WaitingLine::Deferral>;

struct AccountGrant {
  Grant grant;
  Deferrals deferrals;  // For the same request's next step.
};

// A step of a round: leases from each of these functions of the account in turn.
AccountGrant lease_account_jobs(RoundState& round, const std::string& account,
                                const std::vector<FunctionPath>& paths, const LeaseRequest& request,
                                Deferrals deferrals);

}  // namespace levee::queue
