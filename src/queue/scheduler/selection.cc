#include "queue/scheduler/selection.h"

#include <algorithm>

namespace levee::queue {
namespace {

// A name with this at its end sorts right after the name itself.
constexpr char kLineMark = '\x01';

}  // namespace

FunctionPath path_of_line(const std::string& function) {
  return {function + kLineMark, "", function + kLineMark};
}

std::optional<std::string> function_of_line(const FunctionPath& path) {
  if (!path.function.ends_with(kLineMark)) {
    return std::nullopt;
  }
  return path.function.substr(0, path.function.size() - 1);
}

Selection::Selection(FunctionIndex& index, const std::vector<std::string>& names, Owner owner)
    : index_(index), owner_(owner) {
  lists_.reserve(2 * names.size());
  for (const std::string& name : names) {
    lists_.push_back(index.list(name));
    if (owner == Owner::kWorkers) {
      lists_.push_back(index.list(name + kLineMark));
    }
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
    } else if (passes_over(list)) {
      position = account.ready.upper_bound(std::string_view(list.name));
    } else {
      return *position;
    }
  }
  return nullptr;
}

}  // namespace levee::queue
