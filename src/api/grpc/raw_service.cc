#include "api/grpc/raw_service.h"

namespace levee::api::rpc {
namespace {

// How many calls of a method can arrive in one batch. Each acceptor starts the next when it gets
// its first call, so a method that isn't used has only one.
constexpr int kAcceptors = 32;

Task<> serve_call(const RawService::Method& method, std::unique_ptr<ServerCall> server_call) {
  co_await method.serve(*server_call);
}

}  // namespace

void RawService::add(Method method) {
  using grpc::internal::RpcMethod;
  const char* path = served_.emplace_back(std::move(method)).path.c_str();

  AddMethod(new grpc::internal::RpcServiceMethod(path, RpcMethod::BIDI_STREAMING, nullptr));
  MarkMethodRaw(static_cast<int>(served_.size()) - 1);
}

void RawService::serve(EventQueue& events, Scope& scope) {
  for (int index = 0; index < std::ssize(served_); ++index) {
    scope.spawn(events.loop(), accept(index, events, scope, kAcceptors - 1));
  }
}

Task<> RawService::accept(int index, EventQueue& events, Scope& scope, int acceptors_to_start) {
  const Method& method = served_[index];

  while (true) {
    auto server_call = std::make_unique<ServerCall>(method.may_wait);
    RequestAsyncBidiStreaming(index, &server_call->context_, &server_call->stream_, &events.raw(),
                              &events.raw(), server_call->step_done_.tag());
    if (!co_await server_call->step_done_.wait()) {
      break;
    }

    scope.spawn(events.loop(), serve_call(method, std::move(server_call)));
    if (acceptors_to_start > 0) {
      scope.spawn(events.loop(), accept(index, events, scope, acceptors_to_start - 1));
      acceptors_to_start = 0;
    }
  }
}

}  // namespace levee::api::rpc
