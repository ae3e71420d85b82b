#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kv/kv.h"
#include "queue/storage/records.h"

// While an account is copied to another database, its journal lists the keys that have changed. It
// holds no values: those are read when a page is sent, so sending one twice does no harm.
namespace levee::queue {

struct DirtyLogPage {
  std::vector<std::string> keys;
  std::int64_t bytes = 0;  // Of the writes that it stands for.

  auto fields(this auto& self) { return std::tie(self.keys, self.bytes); }
};

// Enters all of the account's keys that the transaction has written. Call it once, last.
void append_to_dirty_log(kv::Transaction& transaction, const std::string& account);

// Drops the pages before `end`, which the target has.
void trim_dirty_log(kv::Transaction& transaction, const std::string& account, DirtyLogExtent& extent,
                  std::int64_t end);

}  // namespace levee::queue
