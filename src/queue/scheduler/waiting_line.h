#pragma once

#include <memory>
#include <optional>
#include <string>

#include "queue/scheduler/worker_group.h"
#include "queue/storage/records.h"

namespace levee::queue {

// The accounts that wait for one function's shared limit. It ranks them as a worker group does, but
// only by their use of that function, and for all the worker groups together. They keep their ranks
// while the limit is full, because only the line as a whole stops competing.
struct WaitingLine {
  // Another scheduler's claim that goes first, and since when it has left the limit's room unused.
  struct Deferral {
    LimitClaim claim;
    Time since;
  };

  WaitingLine(const WorkerGroup::Shared& shared, const std::string& function)
      : list(shared.index.list(function)), group(shared, {function}, Selection::Owner::kLine) {}

  const std::shared_ptr<ReadyList> list;
  WorkerGroup group;
  std::optional<Deferral> deferral;
  Time used_at;
};

}  // namespace levee::queue
