#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "base/scope.h"
#include "outbox/backlog.h"
#include "outbox/context.h"
#include "outbox/failure_log.h"

namespace levee::outbox {

// Goes through the unfinished channels that this node owns. It completes their half-made writes,
// and adds to the backlog the entries that it lacks.
class Sweeper {
 public:
  // Starts its work in `scope`, with a sweep.
  Sweeper(const Context& context, Backlog& backlog, Scope& scope);

  // Asks for a sweep that begins after this call.
  void sweep_soon();

 private:
  Task<> keep_sweeping();
  Task<Result<>> sweep();
  Task<Result<>> visit(std::string channel);
  Task<Result<>> load_outbox(const std::string& channel);

  // Returns false if the backlog had room for none of the entries that it lacked.
  Task<bool> load_page(const std::string& channel, std::vector<messages::OutboxEntry> entries);

  void note_failure(const Result<>& result);

  const Context& context_;
  Backlog& backlog_;
  const std::stop_token stop_;
  FailureLog failures_;
  FailureLog damaged_entries_;

  bool is_wanted_ = false;
  bool has_failed_ = false;  // In the sweep that is under way.
  Signal wanted_;
};

}  // namespace levee::outbox
