#include "api/grpc/front.h"

#include <deque>
#include <map>

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/resource_quota.h>

#include "api/grpc/health.h"
#include "api/grpc/operation_call.h"
#include "api/grpc/raw_service.h"

namespace levee::api::rpc {
namespace {

// How long a stop waits for clients to take their replies, and to close their streams.
constexpr auto kStopPatience = std::chrono::seconds(3);

constexpr std::chrono::milliseconds kHandshakePatience = std::chrono::seconds(10);
constexpr Duration kMeasureEvery = std::chrono::milliseconds(20);
constexpr std::size_t kMeasuresPerSweep = 50;

// Reflection needs no token, and reads one request on each of these. gRPC gets no quota of memory:
// it would keep that by cancelling calls at random as RESOURCE_EXHAUSTED, even those that have
// written.
constexpr int kMaxReflectionThreads = 32;

std::shared_ptr<grpc::ServerCredentials> security_of(const TlsIdentity* tls) {
  if (tls == nullptr) {
    return grpc::InsecureServerCredentials();
  }
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({.private_key = tls->key, .cert_chain = tls->chain});
  return grpc::SslServerCredentials(options);
}

class GrpcFront final : public Front {
 public:
  GrpcFront(const Door& door, const Context& context)
      : context_(context),
        limits_(door.limits),
        connections_(door.limits),
        shared_{door.gate, door.limits, connections_, context.dispatcher, scope_.token()} {
    std::set<std::string> names;
    for (const Operation& operation : context.dispatcher.operations()) {
      const std::string& name = *names.insert(operation.method.service()->full_name()).first;
      services_[name].add({
          .path = wire::path_of(operation.method),
          .may_wait = operation.options.waits(),
          .serve = std::bind_front(serve_operation, std::cref(shared_), std::cref(operation)),
      });
    }
    health_.emplace(std::move(names), limits_, connections_, scope_.token());
  }

  ~GrpcFront() override {
    if (server_) {
      request_stop();
      door_scope_.stop();
      server_->Shutdown(std::chrono::system_clock::now() + kStopPatience);
    }
    scope_.stop();
  }

  Result<> listen(const Door& door) {
    listener_.emplace(
        LEVEE_TRY(Listener::open("gRPC", door.address, Listener::Addresses::kAll, door_loop_)));

    grpc::reflection::InitProtoReflectionServerBuilderPlugin();

    grpc::ResourceQuota quota;
    quota.SetMaxThreads(kMaxReflectionThreads);

    grpc::ServerBuilder builder;
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        security_of(door.tls));
    builder.SetResourceQuota(quota);
    builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS,
                               static_cast<int>(kHandshakePatience.count()));
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);  // Counters that nothing here reads.
    builder.SetMaxReceiveMessageSize(wire::kMaxRequestBytes);

    // The probe widens every window, until whole requests arrive before Levee has asked for them.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);

    for (auto& [name, service] : services_) {
      builder.RegisterService(&service);
    }
    builder.RegisterService(&health_->service());
    for (std::size_t index = 0; index < context_.loops.size(); ++index) {
      queues_.emplace_back(builder.AddCompletionQueue(), context_.loops.at(index));
    }

    server_ = builder.BuildAndStart();
    if (!server_) {
      return fail(Code::kUnavailable, "can't serve gRPC on {}", door.address.to_string());
    }
    for (EventQueue& events : queues_) {
      health_->service().serve(events, scope_);
      for (auto& [name, service] : services_) {
        service.serve(events, scope_);
      }

      // Until the loop has begun to accept, a shutdown could overlook it.
      block_on(events.loop(), yield());
    }

    listener_->start(door_scope_, context_.clock,
                     [this](Socket socket, Loop& /*loop*/) { hand_over(std::move(socket)); });
    door_scope_.spawn(door_loop_.at(0), watch_connections(door_scope_.token()));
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
        limits_.transfers().drop_stalled();
      }
      co_await context_.clock.sleep(kMeasureEvery, stop);
    }
  }

  const Context context_;
  Limits& limits_;
  Connections connections_;
  Scope scope_;
  const CallContext shared_;

  // A loop of its own, because gRPC goes on reading while the others are busy.
  Loops door_loop_{1};
  Scope door_scope_;
  std::optional<Listener> listener_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;

  std::map<std::string, RawService> services_;
  std::optional<Health> health_;
  std::deque<EventQueue> queues_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

Result<std::unique_ptr<Front>> start_front(const Front::Door& door, const Front::Context& context) {
  auto front = std::make_unique<GrpcFront>(door, context);
  LEVEE_TRY(front->listen(door));
  return front;
}

}  // namespace levee::api::rpc
