#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kv/kv.h"
#include "queue/storage/records.h"

// While an account is copied to another database, its dirty-key log lists the keys that have
// changed. The log holds no values. Those are read when a page is sent, so sending a page twice
// does no harm.
namespace levee::queue {

struct DirtyLogPage {
  std::vector<std::string> keys;
  std::int64_t bytes = 0;  // The size of the writes to those keys.

  auto fields(this auto& self) { return std::tie(self.keys, self.bytes); }
};

// Logs every key of the account that the transaction has written. Call it once, last.
void append_to_dirty_log(kv::Transaction& transaction, const std::string& account);

// Drops the pages before `end`, whose changes the target has received.
void trim_dirty_log(kv::Transaction& transaction, const std::string& account,
                    DirtyLogExtent& extent, std::int64_t end);

}  // namespace levee::queue
