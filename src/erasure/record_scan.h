#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "messages/store.h"

namespace levee::erasure {

// Reads a store's purges, nonces and side records, a page at a time. It keeps its position only in
// memory, because a position may hold a name.
class RecordScan {
 public:
  explicit RecordScan(std::shared_ptr<messages::MessageStore> store) : store_(std::move(store)) {}

  messages::MessageStore& store() const { return *store_; }

  // Gives the same part of the store until `advance` is called. A page may be empty.
  Task<Result<std::vector<messages::ChannelWrites>>> read();

  // Moves past the page that `read` has just given. Returns whether that was the last.
  bool advance();

 private:
  const std::shared_ptr<messages::MessageStore> store_;
  std::optional<std::vector<messages::ScanRange>> ranges_;  // Those that are left, once known.
  std::vector<messages::ScanRange> rest_;  // What the page leaves of the last of them.
};

}  // namespace levee::erasure
