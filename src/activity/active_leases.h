#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include <absl/container/flat_hash_map.h>

#include "activity/period.h"

namespace levee::activity {

// The leases that this node has granted, so that their time can be charged to their accounts. One
// that ends where this node can't see it is charged until it would have expired. Thread-safe.
class LeaseLedger {
 public:
  // Leases beyond these go uncharged.
  static constexpr std::size_t kCapacity = 50'000;

  struct Ended {
    std::string account;
    Duration held;
    Duration uncharged;
  };

  void open(std::string_view token, std::string_view account, Time now, Time expires);
  void extend(std::string_view token, Time expires);

  // Nothing for a lease that isn't in the ledger.
  std::optional<Ended> close(std::string_view token, Time now);

  // Charges every lease up to now, and forgets those that have expired. Gives how many are left.
  std::size_t charge(Time now, HeavyHitters<AccountTally>& accounts);

 private:
  struct Lease {
    Duration settle(Time now);

    std::string account;
    Time granted;
    Time charged_until;
    Time expires;
  };

  // Tokens can be long, and a clash costs only a wrong figure.
  static std::size_t key_of(std::string_view token) { return std::hash<std::string_view>()(token); }

  std::mutex mutex_;
  absl::flat_hash_map<std::size_t, Lease> leases_;
};

}  // namespace levee::activity
