#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "archive/sorting/external_sorter.h"

namespace levee::archive {

// A first-in, first-out queue of any number of records. It spills to disk, so its memory is
// bounded.
class SpillQueue {
 public:
  Result<> add(std::string_view record);

  // Visits the records in the order that they were added, until a visit fails, and empties the
  // queue.
  Result<> drain(const std::function<Result<>(std::string_view record)>& visit);

 private:
  std::unique_ptr<ExternalSorter> sorter_;
  std::int64_t count_ = 0;
};

}  // namespace levee::archive
