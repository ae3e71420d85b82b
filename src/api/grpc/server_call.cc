#include "api/grpc/server_call.h"

#include <grpc/grpc.h>

#include "api/admission/tenant.h"
#include "base/offload.h"
#include "client/grpc_types.h"

namespace levee::api::rpc {

ServerCall::ServerCall(bool may_wait) {
  if (may_wait) {
    stop_ = std::stop_source();
    context_.AsyncNotifyWhenDone(closed_.tag());
    closed_.on_completion([this] { stop_.request_stop(); });
  }
}

std::string_view ServerCall::metadata(const char* key) const {
  const auto& all = context_.client_metadata();
  const auto found = all.find(key);
  return found == all.end() ? "" : std::string_view(found->second.data(), found->second.size());
}

Task<Result<grpc::Slice>> ServerCall::read() {
  grpc::ByteBuffer request;
  stream_.Read(&request, step_done_.tag());
  if (!co_await step_done_.wait()) {
    co_return invalid("the call has no request, or one that is too large");
  }

  if (request.Length() > kSmallRequestBytes) {
    co_await continue_as(tenant_of_upload(request.Length()));
  }

  grpc::Slice bytes;
  const auto join_slices = [&] {
    const bool is_joined = request.DumpToSingleSlice(&bytes).ok();
    request.Clear();
    return is_joined;
  };
  if (!request.TrySingleSlice(&bytes).ok() && !co_await offload(request.Length(), join_slices)) {
    co_return invalid("the request can't be decompressed");
  }
  co_return bytes;
}

Task<bool> ServerCall::write(Reply reply) {
  stream_.Write(client::to_buffer(std::move(reply)), step_done_.tag());
  return step_done_.wait();
}

void ServerCall::begin_finish(const Result<Reply>& last) {
  if (std::exchange(is_finishing_, true)) {
    return;
  }

  if (last && *last != nullptr) {
    stream_.WriteAndFinish(client::to_buffer(*last), {}, grpc::Status::OK, finished_.tag());
  } else {
    stream_.Finish(last ? grpc::Status::OK : client::to_status(last.error()), finished_.tag());
  }
}

Task<> ServerCall::finish(const Result<Reply>& last) {
  begin_finish(last);
  co_await continue_as(TenantId::kNone);  // What remains only frees the call, and needs no turn.
  co_await finished_.wait();
  if (stop_.stop_possible()) {
    co_await closed_.wait();
  }
}

void ServerCall::cancel(const char* why) {
  grpc_call_cancel_with_status(context_.c_call(), GRPC_STATUS_CANCELLED, why, nullptr);
}

}  // namespace levee::api::rpc
