#pragma once

#include <vector>

#include "base/metrics.h"
#include "migration/repair/journal.h"

namespace levee::migration {

// Finds where a route's two stores differ, and notes it in the journal. Any loop may call it, with
// a route that has its mirror.
class Comparer {
 public:
  Comparer(Journal& journal, Clock& clock, Metrics& metrics);

  // Compares records that were scanned from one of the stores with `other`.
  Task<Result<>> compare_page(const Route& route, const messages::ScanPage& page, Store& other);

  // Repeats on the mirror a read that the truth has answered.
  Task<Result<>> compare_read(const Route& route, const std::string& channel,
                              const messages::RowQuery& query, const messages::RowSlice& answer);

 private:
  // The mirror is always a moment behind, so a difference counts only if it lasts.
  Task<Result<>> note_lasting(const Route& route, std::vector<v1::Footprint> suspects);
  Task<Result<>> keep_if_different(const Route& route, v1::Footprint suspect,
                                   std::vector<v1::Footprint>& different);

  Journal& journal_;
  Clock& clock_;
  Counter& found_;
};

}  // namespace levee::migration
