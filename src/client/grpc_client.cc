#include "client/grpc_client.h"

#include <future>

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include "client/grpc_types.h"

namespace levee::client {
namespace {

constexpr int kFirstReconnectMs = 100;
constexpr int kLastReconnectMs = 1000;

// What must live until a call ends.
struct Outstanding {
  std::string path;
  grpc::ClientContext context;
  grpc::ByteBuffer request;
  grpc::ByteBuffer response;
  std::optional<std::stop_callback<std::function<void()>>> on_stop;
  std::move_only_function<void(GrpcClient::Outcome)> done;
};

GrpcClient::Outcome outcome_of(const grpc::Status& status, const Outstanding& call,
                               const std::string& server) {
  if (status.ok()) {
    return {to_bytes(call.response)};
  }
  if (std::optional<Error> error = answered_error(status)) {
    return {Failure(std::move(*error))};
  }

  // A call learns its peer's address when it is given a connection. Until then it has the target's.
  const std::string& cause = status.error_message();
  if (!call.context.peer().starts_with("ipv")) {
    return {fail(Code::kUnavailable, "can't reach a Levee server at {}: {}", server, cause), false};
  }
  return {fail(Code::kUnknown, "the call to {} failed: {}", server, cause), false};
}

}  // namespace

GrpcClient::GrpcClient(const Address& server) : server_(server.to_string()) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // A new client connects at once.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kFirstReconnectMs);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLastReconnectMs);
  channel_ = grpc::CreateCustomChannel(server_, grpc::InsecureChannelCredentials(), arguments);
}

void GrpcClient::start(const wire::Proto& request, const CallOptions& options,
                       std::move_only_function<void(Outcome)> done) {
  const auto call = std::make_shared<Outstanding>();
  call->done = std::move(done);
  call->path = wire::path_of(wire::method_taking(*request.GetDescriptor()));
  call->request = to_buffer(std::make_shared<std::string>(request.SerializeAsString()));
  call->context.set_deadline(std::chrono::system_clock::now() + options.timeout);
  for (const auto& [key, value] : options.metadata) {
    call->context.AddMetadata(key, value);
  }
  call->on_stop.emplace(options.stop, [context = &call->context] { context->TryCancel(); });

  grpc::GenericStub(channel_).UnaryCall(&call->context, call->path, {}, &call->request,
                                        &call->response,
                                        [call, server = server_](const grpc::Status& status) {
                                          call->done(outcome_of(status, *call, server));
                                        });
}

Task<GrpcClient::Outcome> GrpcClient::send(const wire::Proto& request, const CallOptions& options) {
  Outcome outcome;
  co_await suspend([&](Callback resume) {
    start(request, options, [&outcome, resume = std::move(resume)](Outcome ended) mutable {
      outcome = std::move(ended);
      resume();
    });
  });
  co_return outcome;
}

Result<std::string> GrpcClient::exchange(const wire::Proto& request) {
  std::promise<Outcome> promise;
  std::future<Outcome> outcome = promise.get_future();

  start(request, {}, [promise = std::move(promise)](Outcome ended) mutable {
    promise.set_value(std::move(ended));
  });
  return outcome.get().reply;
}

}  // namespace levee::client
