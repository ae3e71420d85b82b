#include "queue/scheduler/cursor.h"

#include <algorithm>

namespace levee::queue {

void Cursor::add(ReadyList& list, Arrival after, Arrival newest) {
  if (ranges_.size() >= merge_at_) {
    merge_ranges();
  }
  ranges_.push_back({list.shared_from_this(), after, newest});
  std::ranges::push_heap(ranges_, {}, &ArrivalRange::newest);
}

KnownFunction* Cursor::peek() {
  while (!ranges_.empty()) {
    const auto& [list, after, newest] = ranges_.front();
    KnownFunction* const function =
        selection_.passes_over(*list) ? nullptr : selection_.index().newest_up_to(*list, newest);

    if (function == nullptr) {
      shorten_first(after);
    } else if (function->arrival < newest) {
      shorten_first(function->arrival);
    } else if (function->account->is_parked) {
      selection_.index().withhold(*function);
    } else {
      return function;
    }
  }
  return nullptr;
}

void Cursor::pop() {
  shorten_first(ranges_.front().newest - 1);
}

void Cursor::shorten_first(Arrival newest) {
  std::ranges::pop_heap(ranges_, {}, &ArrivalRange::newest);
  if (newest <= ranges_.back().after) {
    ranges_.pop_back();
    return;
  }

  ranges_.back().newest = newest;
  std::ranges::push_heap(ranges_, {}, &ArrivalRange::newest);
}

// Leaves one range for each list. The functions in the gaps are then met a second time.
void Cursor::merge_ranges() {
  std::ranges::sort(ranges_, {}, [](const ArrivalRange& range) {
    return std::tie(range.list->name, range.after);
  });

  std::vector<ArrivalRange> merged;
  for (ArrivalRange& range : ranges_) {
    if (!merged.empty() && merged.back().list == range.list) {
      merged.back().newest = std::max(merged.back().newest, range.newest);
    } else {
      merged.push_back(std::move(range));
    }
  }

  ranges_ = std::move(merged);
  std::ranges::make_heap(ranges_, {}, &ArrivalRange::newest);
  merge_at_ = 2 * ranges_.size() + kSpareRanges;
}

}  // namespace levee::queue
