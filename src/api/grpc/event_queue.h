#pragma once

#include <memory>
#include <optional>
#include <thread>

#include <grpcpp/completion_queue.h>

#include "base/loop.h"

namespace levee::api::rpc {

// The completion of one step of a call, such as a read. It belongs to the loop of its EventQueue,
// and must live until the step has completed.
class Event {
 public:
  // The tag to pass to gRPC with the step. The event may be reused once the step has completed.
  void* tag();

  // Returns whether the step succeeded.
  Task<bool> wait();

  // Calls `callback` when the step completes. A later `wait` replaces the callback.
  void on_completion(Callback callback) { callback_ = std::move(callback); }

  void complete(bool succeeded);

 private:
  std::optional<bool> succeeded_;
  Callback callback_;
};

// A gRPC completion queue whose events are handled on one loop.
//
// gRPC has no descriptor that the loop could wait on, so a thread waits for the first event. The
// loop then polls, and does gRPC's reading and writing too, until no more come. Under load a call
// therefore never leaves the loop's thread.
class EventQueue {
 public:
  EventQueue(std::unique_ptr<grpc::ServerCompletionQueue> queue, Loop& loop);

  // Every step must have ended.
  ~EventQueue();

  grpc::ServerCompletionQueue& raw() { return *queue_; }
  Loop& loop() { return loop_; }

 private:
  void wait_for_events();
  Task<> poll_from(Event& first, bool succeeded);
  bool drain();
  bool poll_batch();

  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  Loop& loop_;
  std::jthread waiter_;
};

}  // namespace levee::api::rpc
