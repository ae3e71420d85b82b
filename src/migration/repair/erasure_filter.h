#pragma once

#include <span>
#include <vector>

#include "messages/policy/policies.h"

namespace levee::migration {

// Keeps a migration from bringing back what a sealed erasure covers. A sweep drops those records
// with their markers, so no version would stop a copy of them. Any loop may call it.
class ErasureFilter {
 public:
  // With an empty source, nothing counts as erased.
  explicit ErasureFilter(messages::PolicySource policies) : policies_(std::move(policies)) {}

  // Moves the erased records out of `writes`, and returns them. Call it just before a write, so
  // that it knows of the latest erasures.
  Task<Result<std::vector<messages::ChannelWrites>>> take_erased(
      std::span<messages::ChannelWrites> writes) const;

  // The same, but drops them from the store, which may lack their markers for good.
  Task<Result<>> drop_erased(std::span<messages::ChannelWrites> writes,
                             messages::MessageStore& store) const;

 private:
  const messages::PolicySource policies_;
};

}  // namespace levee::migration
