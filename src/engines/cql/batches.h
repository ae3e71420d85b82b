#pragma once

#include <cstddef>
#include <vector>

#include "engines/cql/cells.h"

namespace levee::cql {

// Gathers the values of one statement into batches of a bounded size.
class Batches {
 public:
  // Returns the batch to which the next row's values must be added.
  Cells& next() {
    if (batches_.empty() || rows_ == kMaxRows || batches_.back().bytes().size() >= kMaxBytes) {
      batches_.emplace_back();
      rows_ = 0;
    }
    ++rows_;
    return batches_.back();
  }

  // Makes the next row start a new batch, because a batch must stay within one partition.
  void start_partition() { rows_ = kMaxRows; }

  std::vector<Cells> take() { return std::move(batches_); }

 private:
  static constexpr std::size_t kMaxRows = 200;
  static constexpr std::size_t kMaxBytes = 512 << 10;

  std::vector<Cells> batches_;
  std::size_t rows_ = 0;
};

}  // namespace levee::cql
