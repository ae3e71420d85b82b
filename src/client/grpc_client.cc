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
};

Error failure_of(const grpc::Status& status, const grpc::ClientContext& context,
                 const std::string& server) {
  if (std::optional<Error> error = answered_error(status)) {
    return std::move(*error);
  }

  // A call learns its peer's address when it is given a connection. Until then it has the target's.
  if (!context.peer().starts_with("ipv")) {
    return {Code::kUnavailable,
            fmt::format("can't reach a Levee server at {}: {}", server, status.error_message())};
  }
  return {Code::kUnknown, fmt::format("the call to {} failed: {}", server, status.error_message())};
}

}  // namespace

GrpcClient::GrpcClient(const Address& server) : server_(server.to_string()) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kFirstReconnectMs);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLastReconnectMs);
  channel_ = grpc::CreateCustomChannel(server_, grpc::InsecureChannelCredentials(), arguments);
}

void GrpcClient::start(const wire::Proto& request, const CallOptions& options, Done done) {
  const auto call = std::make_shared<Outstanding>();
  call->path = wire::path_of(wire::method_taking(*request.GetDescriptor()));
  call->request = to_buffer(std::make_shared<std::string>(request.SerializeAsString()));
  call->context.set_deadline(std::chrono::system_clock::now() + options.timeout);
  for (const auto& [key, value] : options.metadata) {
    call->context.AddMetadata(key, value);
  }
  call->on_stop.emplace(options.stop, [context = &call->context] { context->TryCancel(); });

  grpc::GenericStub(channel_).UnaryCall(
      &call->context, call->path, {}, &call->request, &call->response,
      [call, server = server_, done = std::move(done)](const grpc::Status& status) {
        if (status.ok()) {
          done(to_bytes(call->response));
        } else {
          done(Failure(failure_of(status, call->context, server)));
        }
      });
}

Result<std::string> GrpcClient::exchange(const wire::Proto& request) {
  const auto response = std::make_shared<std::promise<Result<std::string>>>();
  std::future<Result<std::string>> arrived = response->get_future();

  start(request, {},
        [response](Result<std::string> result) { response->set_value(std::move(result)); });
  return arrived.get();
}

}  // namespace levee::client
