#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/scope.h"
#include "outbox/backlog.h"
#include "outbox/context.h"
#include "outbox/failure_log.h"

namespace levee::outbox {

// Sends the backlog's jobs to the queue.
//
// Accounts share one batch at a time. If the queue refuses some of it, or is slow to answer, those
// accounts go on alone until a call succeeds quickly, and the next shared batch doesn't wait.
class Sender {
 public:
  // Starts its work in `scope`.
  Sender(const Context& context, Backlog& backlog, Scope& scope);

 private:
  using Results = Result<std::vector<Result<queue::Enqueued>>>;

  // A shared batch on its way. It may outlast the wait for it.
  struct SharedCall {
    Batch batch;
    std::optional<Results> results;
    Signal done;
  };

  Task<> keep_sending();
  Task<> send_shared_batch();
  Task<> make_call(std::shared_ptr<SharedCall> call);
  Task<> send_alone(std::string account);
  Task<Results> enqueue(const Batch& batch);

  // Returns the accounts that had a job refused.
  std::set<std::string> record(const Batch& batch, const Results& results);

  const Context& context_;
  Backlog& backlog_;
  Scope& scope_;
  FailureLog failures_;
  Semaphore lone_calls_;
};

}  // namespace levee::outbox
