#pragma once

#include <vector>

#include "base/metrics.h"
#include "migration/repair/erasure_filter.h"
#include "migration/repair/journal.h"

namespace levee::migration {

// Finds where a route's two stores differ, and records that in the journal. Any loop may call it,
// with a route whose secondary is open.
class Comparer {
 public:
  Comparer(Journal& journal, const ErasureFilter& erasures, Clock& clock, Metrics& metrics);

  // Compares records that were scanned from one of the stores with `other`.
  Task<Result<>> compare_page(const StoreRoute& route, const messages::ScanPage& page,
                              Store& other);

  // Repeats on the secondary a read that the primary has answered.
  Task<Result<>> compare_read(const StoreRoute& route, const std::string& channel,
                              const messages::RowQuery& query, const messages::RowSlice& answer);

 private:
  // Records the suspects that still differ after several checks. The secondary is always a moment
  // behind, so a difference counts only if it persists.
  Task<Result<>> record_persistent(const StoreRoute& route, std::vector<v1::WrittenKeys> suspects);
  Task<Result<>> keep_if_different(const StoreRoute& route, v1::WrittenKeys suspect, Time since,
                                   std::vector<v1::WrittenKeys>& different);

  Journal& journal_;
  const ErasureFilter& erasures_;
  Clock& clock_;
  Counter& found_;
};

}  // namespace levee::migration
