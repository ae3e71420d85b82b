#pragma once

#include <stop_token>
#include <string>

#include "base/scope.h"
#include "outbox/backlog.h"
#include "outbox/context.h"
#include "outbox/failure_log.h"

namespace levee::outbox {

// Removes from the outboxes the jobs that the queue has accepted, which is to *settle* their
// entries. It does so about once a second, so that a busy channel's entries share one write.
class Settler {
 public:
  // Starts its work in `scope`. When that stops, it settles once more.
  Settler(const Context& context, Backlog& backlog, Scope& scope);

 private:
  Task<> keep_settling();
  Task<Result<>> settle(std::string channel);

  const Context& context_;
  Backlog& backlog_;
  const std::stop_token stop_;
  FailureLog failures_;
};

}  // namespace levee::outbox
