#pragma once

#include <cstdint>
#include <string>

#include "kv/kv.h"
#include "kv/write_back_cache.h"
#include "queue/storage/records.h"

namespace levee::queue {

// Whether the record's sum includes every lease of the function.
bool is_counted(const SharedLimitRecord& record, const FunctionDefaults& defaults);

// When the shared limits let another job start; kNever until a slot is freed, or they are counted.
Time next_shared_start(const SharedLimitRecord& record, const FunctionDefaults& defaults);

// The limits of functions over all the accounts of a tier, during one transaction. Only a function
// whose defaults have such a limit is ever read or written here.
class SharedLimits {
 public:
  explicit SharedLimits(kv::Transaction& transaction)
      : records_(transaction), slots_(transaction) {}

  // The reference is valid until `save`.
  SharedLimitRecord& open(const std::string& function);

  // Records how many jobs the path has leased, and corrects its function's sum. So it is safe to
  // repeat.
  void set_slots(const FunctionPath& path, std::int64_t leased);
  std::int64_t slots(const FunctionPath& path);

  void save();

 private:
  kv::WriteBackCache<SharedLimitRecord> records_;
  kv::WriteBackCache<std::int64_t> slots_;
};

}  // namespace levee::queue
