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
struct PendingCall {
  std::string path;
  grpc::ClientContext context;
  grpc::ByteBuffer request;
  grpc::ByteBuffer response;
  std::optional<std::stop_callback<std::function<void()>>> on_stop;
  std::move_only_function<void(GrpcClient::Outcome)> done;
};

// gRPC says little about a connection that was accepted and then dropped, as a mismatch in TLS is.
std::string_view tls_hint(std::string_view cause, bool uses_tls) {
  if (uses_tls && cause.contains("andshake")) {
    return " (does it serve TLS, with a certificate from --tls-ca that names this host?)";
  }
  if (!uses_tls && (cause.contains("Socket closed") || cause.contains("reset by peer"))) {
    return " (if it serves TLS, give --tls or --tls-ca)";
  }
  return "";
}

GrpcClient::Outcome outcome_of(const grpc::Status& status, const PendingCall& call,
                               const std::string& server, bool uses_tls) {
  if (status.ok()) {
    return {to_bytes(call.response)};
  }
  if (std::optional<Error> error = answered_error(status)) {
    return {Failure(std::move(*error))};
  }

  // A call learns its peer's address when it is given a connection. Until then it has the target's.
  const std::string cause =
      status.error_message() + std::string(tls_hint(status.error_message(), uses_tls));
  if (!call.context.peer().starts_with("ipv")) {
    return {fail(Code::kUnavailable, "can't reach a Levee server at {}: {}", server, cause), false};
  }
  return {fail(Code::kUnknown, "the call to {} failed: {}", server, cause), false};
}

// An operation that waits, but takes no `wait_ms`, lasts as long as its work does.
GrpcClient::CallOptions default_options_for(const wire::Proto& request) {
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  if (wire::options_of(wire::method_taking(type)).waits() &&
      type.FindFieldByName("wait_ms") == nullptr) {
    return {.timeout = std::chrono::hours(24)};
  }
  return {};
}

std::shared_ptr<grpc::Channel> open_channel(const std::string& server,
                                            const std::optional<Trust>& trust) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // A new client connects at once.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kFirstReconnectMs);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLastReconnectMs);

  std::shared_ptr<grpc::ChannelCredentials> security = grpc::InsecureChannelCredentials();
  if (trust) {
    security = grpc::SslCredentials({.pem_root_certs = trust->authorities});
    if (!trust->server_name.empty()) {
      arguments.SetSslTargetNameOverride(trust->server_name);
    }
  }
  return grpc::CreateCustomChannel(server, security, arguments);
}

}  // namespace

GrpcClient::GrpcClient(const Address& server, Reloadable<Credentials> credentials)
    : server_(server.to_string()), credentials_(std::move(credentials)) {}

std::shared_ptr<grpc::Channel> GrpcClient::channel_for(
    const std::shared_ptr<const Credentials>& credentials) {
  const std::scoped_lock lock(mutex_);
  if (credentials != last_used_) {
    if (!last_used_ || last_used_->tls != credentials->tls) {
      channels_.push_back(open_channel(server_, credentials->tls));
    }
    last_used_ = credentials;
  }
  return channels_.back();
}

void GrpcClient::start(const wire::Proto& request, const CallOptions& options,
                       std::move_only_function<void(Outcome)> done) {
  auto call = std::make_shared<PendingCall>();
  call->done = std::move(done);
  call->path = wire::path_of(wire::method_taking(*request.GetDescriptor()));
  call->request = to_buffer(std::make_shared<std::string>(request.SerializeAsString()));
  call->context.set_deadline(std::chrono::system_clock::now() + options.timeout);
  for (const auto& [key, value] : options.metadata) {
    call->context.AddMetadata(key, value);
  }

  const std::shared_ptr<const Credentials> credentials = credentials_.get();
  if (!credentials->token.empty()) {
    call->context.AddMetadata("authorization", "Bearer " + credentials->token);
  }
  call->on_stop.emplace(options.stop, [context = &call->context] { context->TryCancel(); });

  PendingCall& sent = *call;
  auto on_done = [call = std::move(call), server = server_,
                  uses_tls = credentials->tls.has_value()](const grpc::Status& status) mutable {
    Outcome outcome = outcome_of(status, *call, server, uses_tls);
    auto report = std::move(call->done);

    // The call holds a reference to the channel, and gRPC frees its completion queue twice if this
    // thread drops the last one. So the call is destroyed before its outcome is reported, after
    // which the client's owner may destroy the client.
    call.reset();
    report(std::move(outcome));
  };
  grpc::GenericStub(channel_for(credentials))
      .UnaryCall(&sent.context, sent.path, {}, &sent.request, &sent.response, std::move(on_done));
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

  start(request, default_options_for(request),
        [promise = std::move(promise)](Outcome ended) mutable {
          promise.set_value(std::move(ended));
        });
  return outcome.get().reply;
}

}  // namespace levee::client
