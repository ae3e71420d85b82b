#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "queue/scheduler/function_index.h"

namespace levee::queue {

// The path under which a function's waiting line competes in the worker groups. Its names end with
// a control character, so no client can use them.
FunctionPath path_of_line(const std::string& function);

// None for any other path.
std::optional<std::string> function_of_line(const FunctionPath& path);

// The part of the index that a worker group asks for.
class Selection {
 public:
  enum class Owner { kWorkers, kLine };

  // The names must be sorted. If there are none, all functions are selected. Workers also select
  // those functions' waiting lines.
  Selection(FunctionIndex& index, const std::vector<std::string>& names, Owner owner);

  FunctionIndex& index() const { return index_; }

  bool passes_over(const ReadyList& list) const {
    return list.is_paused || list.is_in_line != (owner_ == Owner::kLine);
  }

  // Calls `visit` with each selected list that isn't passed over, and has changed after `arrival`.
  void for_each_changed(Arrival arrival, const auto& visit) const {
    for (const std::shared_ptr<ReadyList>& list : lists_) {
      if (list->last_change > arrival && !passes_over(*list)) {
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
      if (!passes_over(list)) {
        visit(list);
      }
    }
  }

  // These go through an account's functions that are selected, ready and not passed over. They
  // return null at the end.
  KnownFunction* first_of(const KnownAccount& account) const;
  KnownFunction* next_after(KnownFunction& function) const;

 private:
  using Position = decltype(KnownAccount::ready)::const_iterator;

  KnownFunction* seek(const KnownAccount& account, Position position) const;

  FunctionIndex& index_;
  const Owner owner_;
  std::vector<std::shared_ptr<ReadyList>> lists_;
};

}  // namespace levee::queue
