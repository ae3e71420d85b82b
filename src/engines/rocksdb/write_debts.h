#pragma once

#include <cstddef>
#include <list>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "base/task.h"

namespace levee::rocks {

// What each tenant has written beyond its share of a small budget, and the writes that wait for
// those debts to be repaid. Not thread-safe.
class WriteDebts {
 public:
  // A tenant may write at once while it owes less than this. A quiet tenant never owes as much.
  static constexpr std::size_t kAllowedBytes = 128 << 10;

  // Charges the write. If it must wait, this keeps `start` until the debts allow it. Otherwise it
  // returns `start`. One tenant's writes keep their order.
  Callback add(TenantId tenant, std::size_t bytes, Callback start);

  // Divides `bytes` equally among the tenants in debt. These two return the writes that may start.
  std::vector<Callback> repay(std::size_t bytes);
  std::vector<Callback> forgive_all();

 private:
  struct Write {
    std::size_t bytes;
    Callback start;
  };

  struct Debtor {
    std::size_t owed = 0;
    std::list<Write> waiting;
  };

  absl::flat_hash_map<TenantId, Debtor> debtors_;
};

}  // namespace levee::rocks
