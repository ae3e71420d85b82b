#include "queue/scheduler/cursor.h"

#include <algorithm>

namespace levee::queue {

void Cursor::add(ReadyList& list, Arrival after, Arrival newest) {
  if (stretches_.size() >= merge_at_) {
    merge_stretches();
  }
  stretches_.push_back({list.shared_from_this(), after, newest});
  std::ranges::push_heap(stretches_, {}, &Stretch::newest);
}

KnownFunction* Cursor::peek() {
  while (!stretches_.empty()) {
    const auto& [list, after, newest] = stretches_.front();
    KnownFunction* const function = list->is_paused ? nullptr : index_.newest_up_to(*list, newest);

    if (function == nullptr) {
      shorten_first(after);
    } else if (function->arrival < newest) {
      shorten_first(function->arrival);
    } else if (function->account->is_parked) {
      index_.withhold(*function);
    } else {
      return function;
    }
  }
  return nullptr;
}

void Cursor::pop() {
  shorten_first(stretches_.front().newest - 1);
}

void Cursor::shorten_first(Arrival newest) {
  std::ranges::pop_heap(stretches_, {}, &Stretch::newest);
  if (newest <= stretches_.back().after) {
    stretches_.pop_back();
    return;
  }

  stretches_.back().newest = newest;
  std::ranges::push_heap(stretches_, {}, &Stretch::newest);
}

// Leaves one stretch for each list. The functions in the gaps are then met a second time.
void Cursor::merge_stretches() {
  std::ranges::sort(stretches_, {}, [](const Stretch& stretch) {
    return std::tie(stretch.list->name, stretch.after);
  });

  std::vector<Stretch> merged;
  for (Stretch& stretch : stretches_) {
    if (!merged.empty() && merged.back().list == stretch.list) {
      merged.back().newest = std::max(merged.back().newest, stretch.newest);
    } else {
      merged.push_back(std::move(stretch));
    }
  }

  stretches_ = std::move(merged);
  std::ranges::make_heap(stretches_, {}, &Stretch::newest);
  merge_at_ = 2 * stretches_.size() + kSpareStretches;
}

}  // namespace levee::queue
