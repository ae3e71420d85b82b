#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include <absl/container/flat_hash_map.h>

#include "activity/period.h"

namespace levee::activity {

// The leases that this node has granted, so that their time can be charged to their accounts. A
// lease that ends without this node seeing it is charged until it would have expired. Thread-safe.
class ActiveLeases {
 public:
  // Leases beyond this number aren't tracked, and so aren't charged.
  static constexpr std::size_t kCapacity = 50'000;

  struct Ended {
    std::string account;
    Duration held;
    Duration uncharged;
  };

  void open(std::string_view token, std::string_view account, Time now, Time expires);
  void extend(std::string_view token, Time expires);

  // Gives nothing for a lease that isn't tracked.
  std::optional<Ended> close(std::string_view token, Time now);

  // Charges every lease up to now, and forgets those that have expired. Gives how many are left.
  std::size_t charge(Time now, HeavyHitters<AccountTally>& accounts);

 private:
  struct Lease {
    Duration take_uncharged(Time now);

    std::string account;
    Time granted;
    Time charged_until;
    Time expires;
  };

  // Tokens can be long, and a hash collision costs only a wrong figure.
  static std::size_t key_of(std::string_view token) { return std::hash<std::string_view>()(token); }

  std::mutex mutex_;
  absl::flat_hash_map<std::size_t, Lease> leases_;
};

}  // namespace levee::activity
