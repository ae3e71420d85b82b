#include "queue/scheduler/selection.h"

#include <algorithm>

namespace levee::queue {

Selection::Selection(FunctionIndex& index, const std::vector<std::string>& names) : index_(index) {
  lists_.reserve(names.size());
  for (const std::string& name : names) {
    lists_.push_back(index.list(name));
  }
}

KnownFunction* Selection::first_of(const KnownAccount& account) const {
  return seek(account, account.ready.begin());
}

KnownFunction* Selection::next_after(KnownFunction& function) const {
  return seek(*function.account, function.account->ready.upper_bound(&function));
}

// Both sides are sorted by name, so each can leap over what the other lacks.
KnownFunction* Selection::seek(const KnownAccount& account, Position position) const {
  while (position != account.ready.end()) {
    const ReadyList& list = *(*position)->list;
    const auto selected = std::ranges::lower_bound(lists_, list.name, {}, &ReadyList::name);

    if (!lists_.empty() && selected == lists_.end()) {
      break;
    }
    if (!lists_.empty() && selected->get() != &list) {
      position = account.ready.lower_bound(std::string_view((*selected)->name));
    } else if (list.is_paused) {
      position = account.ready.upper_bound(std::string_view(list.name));
    } else {
      return *position;
    }
  }
  return nullptr;
}

}  // namespace levee::queue
