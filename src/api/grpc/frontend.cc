#include "api/grpc/frontend.h"

#include <cstdlib>
#include <deque>
#include <map>

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/resource_quota.h>

#include "api/grpc/health_service.h"
#include "api/grpc/operation_call.h"
#include "api/grpc/raw_service.h"
#include "api/grpc/tls_credentials.h"

namespace levee::api::rpc {
namespace {

// How long a stop waits for clients to read their replies, and to close their streams.
constexpr auto kShutdownTimeout = std::chrono::seconds(3);

constexpr std::chrono::milliseconds kHandshakeTimeout = std::chrono::seconds(10);
constexpr Duration kMeasureEvery = std::chrono::milliseconds(20);
constexpr std::size_t kMeasuresPerSweep = 50;

// Reflection needs no token, and each of these threads can hold one request. gRPC gets no memory
// quota, because it would enforce one by cancelling calls at random with RESOURCE_EXHAUSTED, even
// calls that have written.
constexpr int kMaxReflectionThreads = 32;

// A connection keeps what is left of its last read buffer for as long as it is idle. By default
// that buffer grows with the requests, to several MiB.
constexpr int kMaxReadBufferBytes = 32 << 10;

// By default gRPC hangs up on a client that pings more often than every five minutes. Half of the
// 10 seconds that clients may use leaves room for delays. The server's own pings find clients that
// have gone.
void set_keepalive(grpc::ServerBuilder& builder) {
  constexpr int kLeastPingIntervalMs = 5000;
  constexpr int kOwnPingMs = 60'000;

  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kLeastPingIntervalMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kOwnPingMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kOwnPingMs);
}

class GrpcFrontend final : public Frontend {
 public:
  GrpcFrontend(const ListenOptions& options, const Context& context)
      : context_(context),
        admission_(options.admission),
        connections_(options.admission),
        call_context_{options.authorizer, options.admission, connections_, context.dispatcher,
                      scope_.token()} {
    std::set<std::string> names;
    for (const Operation& operation : context.dispatcher.operations()) {
      const std::string& name = *names.insert(operation.method.service()->full_name()).first;
      services_[name].add({
          .path = wire::path_of(operation.method),
          .may_wait = operation.options.waits(),
          .serve = std::bind_front(serve_operation, std::cref(call_context_), std::cref(operation)),
      });
    }
    health_.emplace(std::move(names), admission_, connections_, scope_.token());
  }

  ~GrpcFrontend() override {
    if (server_) {
      request_stop();
      accept_scope_.stop();
      server_->Shutdown(std::chrono::system_clock::now() + kShutdownTimeout);
    }
    scope_.stop();
  }

  Result<> listen(const ListenOptions& options) {
    listener_.emplace(LEVEE_TRY(
        Listener::open("gRPC", options.address, Listener::Addresses::kAll, accept_loop_)));

    grpc::reflection::InitProtoReflectionServerBuilderPlugin();

    grpc::ResourceQuota quota;
    quota.SetMaxThreads(kMaxReflectionThreads);

    grpc::ServerBuilder builder;
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        options.tls == nullptr ? grpc::InsecureServerCredentials() : tls_credentials(*options.tls));
    builder.SetResourceQuota(quota);
    builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS,
                               static_cast<int>(kHandshakeTimeout.count()));
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);  // Counters that nothing here reads.
    builder.SetMaxReceiveMessageSize(wire::kMaxPeerCallBytes);

    // The bandwidth-delay probe would widen every flow-control window, until whole requests arrived
    // before Levee had asked for them.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.AddChannelArgument(GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, kMaxReadBufferBytes);

    set_keepalive(builder);

    for (auto& [name, service] : services_) {
      builder.RegisterService(&service);
    }
    builder.RegisterService(&health_->service());
    for (std::size_t index = 0; index < context_.loops.size(); ++index) {
      queues_.emplace_back(builder.AddCompletionQueue(), context_.loops.at(index));
    }

    server_ = builder.BuildAndStart();
    if (!server_) {
      return fail(Code::kUnavailable, "can't serve gRPC on {}", options.address.to_string());
    }
    for (EventQueue& events : queues_) {
      health_->service().serve(events, scope_);
      for (auto& [name, service] : services_) {
        service.serve(events, scope_);
      }

      // Until the loop has begun to accept, a shutdown could overlook it.
      block_on(events.loop(), yield());
    }

    listener_->start(accept_scope_, context_.clock,
                     [this](Socket socket, Loop& /*loop*/) { hand_over(std::move(socket)); });
    accept_scope_.spawn(accept_loop_.at(0), watch_connections(accept_scope_.token()));
    return {};
  }

  const Address& address() const override { return listener_->address(); }

  void request_stop() override { scope_.request_stop(); }

 private:
  void hand_over(Socket socket) {
    if (!connections_.admit(socket)) {
      return;
    }

    boost::system::error_code error;
    std::ignore = socket.set_option(boost::asio::ip::tcp::no_delay(true), error);
    std::ignore = socket.native_non_blocking(true, error);

    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.fd = socket.release(error);
    if (!error) {
      acceptor_->HandleNewConnection(&connection);
    }
  }

  Task<> watch_connections(std::stop_token stop) {
    for (std::size_t count = 0; !stop.stop_requested(); ++count) {
      connections_.measure_uploads();
      if (count % kMeasuresPerSweep == 0) {
        connections_.forget_closed();
        admission_.transfers().drop_stalled();
      }
      co_await context_.clock.sleep(kMeasureEvery, stop);
    }
  }

  const Context context_;
  AdmissionControl& admission_;
  ConnectionTracker connections_;
  Scope scope_;
  const CallContext call_context_;

  // A loop of its own, because gRPC goes on reading while the others are busy.
  Loops accept_loop_{1};
  Scope accept_scope_;
  std::optional<Listener> listener_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;

  std::map<std::string, RawService> services_;
  std::optional<HealthService> health_;
  std::deque<EventQueue> queues_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

// With this experiment, which is on by default, gRPC ignores the limit on its read buffers.
void prepare_library() {
  setenv("GRPC_EXPERIMENTS", "-tcp_read_chunks", /*replace=*/1);
}

Result<std::unique_ptr<Frontend>> start_frontend(const Frontend::ListenOptions& options,
                                                 const Frontend::Context& context) {
  auto frontend = std::make_unique<GrpcFrontend>(options, context);
  LEVEE_TRY(frontend->listen(options));
  return frontend;
}

}  // namespace levee::api::rpc
