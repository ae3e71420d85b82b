#include "engines/rocksdb/write_debts.h"

#include <algorithm>

namespace levee::rocks {

Callback WriteDebts::add(TenantId tenant, std::size_t bytes, Callback start) {
  Debtor& debtor = debtors_[tenant];
  if (debtor.owed < kAllowedBytes) {
    debtor.owed += bytes;
    return start;
  }

  debtor.waiting.push_back({bytes, std::move(start)});
  return nullptr;
}

std::vector<Callback> WriteDebts::repay(std::size_t bytes) {
  const std::size_t share =
      std::max<std::size_t>(1, bytes / std::max<std::size_t>(1, debtors_.size()));

  std::vector<Callback> ready;
  for (auto& [tenant, debtor] : debtors_) {
    debtor.owed -= std::min(debtor.owed, share);
    for (; debtor.owed < kAllowedBytes && !debtor.waiting.empty(); debtor.waiting.pop_front()) {
      debtor.owed += debtor.waiting.front().bytes;
      ready.push_back(std::move(debtor.waiting.front().start));
    }
  }

  absl::erase_if(debtors_, [](const auto& entry) { return entry.second.owed == 0; });
  return ready;
}

std::vector<Callback> WriteDebts::forgive_all() {
  std::vector<Callback> ready;
  for (auto& [tenant, debtor] : std::exchange(debtors_, {})) {
    for (Write& write : debtor.waiting) {
      ready.push_back(std::move(write.start));
    }
  }
  return ready;
}

}  // namespace levee::rocks
