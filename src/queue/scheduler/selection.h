#pragma once

#include <memory>
#include <string>
#include <vector>

#include "queue/scheduler/function_index.h"

namespace levee::queue {

// The part of the index that a worker group asks for.
class Selection {
 public:
  // The names must be sorted. If there are none, all functions are selected.
  Selection(FunctionIndex& index, const std::vector<std::string>& names);

  FunctionIndex& index() const { return index_; }

  // Calls `visit` with each selected list that isn't paused, and has changed after `arrival`.
  void for_each_changed(Arrival arrival, const auto& visit) const {
    for (const std::shared_ptr<ReadyList>& list : lists_) {
      if (list->last_change > arrival && !list->is_paused) {
        visit(*list);
      }
    }
    if (!lists_.empty()) {
      return;
    }

    for (ReadyList& list : index_.lists()) {
      if (list.last_change <= arrival) {
        break;
      }
      if (!list.is_paused) {
        visit(list);
      }
    }
  }

  // These go through an account's functions that are selected, ready and not paused. They return
  // null at the end.
  KnownFunction* first_of(const KnownAccount& account) const;
  KnownFunction* next_after(KnownFunction& function) const;

 private:
  using Position = decltype(KnownAccount::ready)::const_iterator;

  KnownFunction* seek(const KnownAccount& account, Position position) const;

  FunctionIndex& index_;
  std::vector<std::shared_ptr<ReadyList>> lists_;
};

}  // namespace levee::queue
