#include "api/grpc/event_queue.h"

#include <absl/container/inlined_vector.h>
#include <pthread.h>

namespace levee::api::rpc {
namespace {

// A call takes three events. Between batches, the loop's other work runs.
constexpr std::size_t kEventsPerBatch = 32;

// While the loop has a backlog, it goes on polling until this many batches in a row have been
// empty, or it has taken this many in all.
constexpr int kEmptyBatchesWhenBusy = 6;
constexpr int kMaxBatchesWhenBusy = 256;

}  // namespace

void* Event::tag() {
  succeeded_.reset();
  return this;
}

Task<bool> Event::wait() {
  if (!succeeded_) {
    co_await suspend_here([this](Callback resume) { callback_ = std::move(resume); });
  }
  co_return *succeeded_;
}

void Event::complete(bool succeeded) {
  succeeded_ = succeeded;
  if (Callback callback = std::exchange(callback_, nullptr)) {
    callback();
  }
}

EventQueue::EventQueue(std::unique_ptr<grpc::ServerCompletionQueue> queue, Loop& loop)
    : queue_(std::move(queue)), loop_(loop), waiter_([this] { wait_for_events(); }) {}

EventQueue::~EventQueue() {
  queue_->Shutdown();
}

void EventQueue::wait_for_events() {
  pthread_setname_np(pthread_self(), "levee-grpc");

  void* tag = nullptr;
  bool succeeded = false;
  while (queue_->Next(&tag, &succeeded)) {
    block_on(loop_, poll_from(*static_cast<Event*>(tag), succeeded));
  }
}

Task<> EventQueue::poll_from(Event& first, bool succeeded) {
  bool is_busy = loop_.has_backlog();
  first.complete(succeeded);
  while (is_busy ? drain() : poll_batch()) {
    co_await yield();
    is_busy = loop_.has_backlog();
  }
}

// gRPC gives out calls in order of arrival. So calls must be taken from it faster than the loop
// serves them, and then wait in the run queue, where tenants take turns. An empty batch proves
// little, because each poll reads only one connection, whose call may be another loop's.
bool EventQueue::drain() {
  bool has_found = false;
  for (int batches = 0, empty = 0; batches < kMaxBatchesWhenBusy && empty < kEmptyBatchesWhenBusy;
       ++batches) {
    empty = poll_batch() ? 0 : empty + 1;
    has_found = has_found || empty == 0;
  }
  return has_found;
}

// Returns false if there was no event. The whole batch is gathered before any event is handled.
// Similar steps then run one after another, while their code is in the processor's cache, and
// replies leave in a burst.
bool EventQueue::poll_batch() {
  struct Outcome {
    void* tag = nullptr;
    bool succeeded = false;
  };
  const gpr_timespec no_wait = gpr_inf_past(GPR_CLOCK_MONOTONIC);

  absl::InlinedVector<Outcome, kEventsPerBatch> gathered;
  for (Outcome next; gathered.size() < kEventsPerBatch; gathered.push_back(next)) {
    if (queue_->AsyncNext(&next.tag, &next.succeeded, no_wait) !=
        grpc::CompletionQueue::GOT_EVENT) {
      break;
    }
  }

  for (const auto& [tag, succeeded] : gathered) {
    static_cast<Event*>(tag)->complete(succeeded);
  }
  return !gathered.empty();
}

}  // namespace levee::api::rpc
