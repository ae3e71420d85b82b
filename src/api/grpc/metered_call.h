#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "api/admission/transfer_budget.h"
#include "api/grpc/connection_tracker.h"
#include "api/grpc/server_call.h"

namespace levee::api::rpc {

// Wraps a ServerCall, and charges its request and replies to the TransferBudget, so that a stalled
// client loses its call when the budget runs out. It belongs to the call's loop, and must live
// until `finish` returns.
class MeteredCall final : public Stream {
 public:
  MeteredCall(ServerCall& server_call, TransferBudget& transfers, ConnectionTracker& connections)
      : server_call_(server_call), transfers_(transfers), connections_(connections) {}

  // Reads the request. From then on the call's connection can't be evicted.
  Task<Result<grpc::Slice>> read();

  // The request's bytes have been freed, and count no longer.
  void release_request() { upload_.reset(); }

  // The connection may now be evicted.
  void release_connection() { active_call_.reset(); }

  Task<bool> write(std::span<const Reply> frames) override;
  void abort() override { cancel(); }

  // Sends the last reply, if it isn't null, and the status. A reply that exceeds the budget is
  // replaced by a refusal only if `may_refuse` is set, which is for calls that have written
  // nothing.
  Task<> finish(Result<Reply> last, bool may_refuse);

 private:
  void check_upload();
  bool begin_download(const Reply& reply, bool may_refuse);
  void cancel();

  // Returns a function, for any thread, that runs `step` on this loop unless the call has ended.
  std::function<void()> post_to_loop(void (MeteredCall::*step)());

  ServerCall& server_call_;
  TransferBudget& transfers_;
  ConnectionTracker& connections_;
  const std::shared_ptr<MeteredCall*> self_ = std::make_shared<MeteredCall*>(this);

  std::optional<Transfer> upload_;
  std::optional<ConnectionTracker::ActiveCall> active_call_;
  std::optional<Transfer> download_;
};

}  // namespace levee::api::rpc
