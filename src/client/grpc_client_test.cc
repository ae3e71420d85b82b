#include "client/grpc_client.h"

#include <atomic>
#include <semaphore>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <grpcpp/client_context.h>

#include "base/testing/support.h"
#include "levee/v1/messages.pb.h"

namespace levee::client {
namespace {

using boost::asio::ip::tcp;

// Pauses the thread that destroys a call, at a point where the call still holds its channel.
class CallDestructionPause final : public grpc::ClientContext::GlobalCallbacks {
 public:
  // gRPC accepts such callbacks once in a process, and keeps them for good.
  static CallDestructionPause& installed() {
    static CallDestructionPause* const instance = [] {
      auto* created = new CallDestructionPause();
      grpc::ClientContext::SetGlobalCallbacks(created);
      return created;
    }();
    return *instance;
  }

  // It pauses only the next call that is destroyed.
  void arm() { is_armed_ = true; }
  void wait_until_paused() { paused_.acquire(); }
  void resume() { resumed_.release(); }

  void DefaultConstructor(grpc::ClientContext* /*context*/) override {}

  void Destructor(grpc::ClientContext* /*context*/) override {
    if (is_armed_.exchange(false)) {
      paused_.release();
      resumed_.acquire();
    }
  }

 private:
  std::atomic<bool> is_armed_ = false;
  std::binary_semaphore paused_{0};
  std::binary_semaphore resumed_{0};
};

TEST(GrpcClient, SaysThatItCannotReachAServer) {
  // A socket that is bound but doesn't listen refuses every connection.
  boost::asio::io_context context;
  const tcp::socket refusing(context, tcp::endpoint(boost::asio::ip::address_v4::loopback(), 0));
  GrpcClient client({.host = "127.0.0.1", .port = refusing.local_endpoint().port()}, {});

  EXPECT_THAT(client.call<v1::ListChannelsResponse>(v1::ListChannelsRequest()),
              FailsWith(Code::kUnavailable, "can't reach"));
}

// The caller may destroy the client as soon as it has the outcome. If the call were still alive,
// gRPC's thread would then drop the last reference to the channel, and free its queue twice.
TEST(GrpcClient, DestroysACallBeforeReportingItsOutcome) {
  // A call that fails at once can end on the thread that starts it, and this one must not pause. So
  // the server stays silent until the call has started, and then goes away.
  boost::asio::io_context context;
  tcp::acceptor server(context, tcp::endpoint(boost::asio::ip::address_v4::loopback(), 0));
  GrpcClient client({.host = "127.0.0.1", .port = server.local_endpoint().port()}, {});

  CallDestructionPause& destruction = CallDestructionPause::installed();
  destruction.arm();

  Loop loop;
  const v1::ListChannelsRequest request;
  const GrpcClient::CallOptions options;
  std::optional<GrpcClient::Outcome> outcome;
  loop.spawn(keep_result(client.send(request, options), outcome));
  loop.run_until_idle();
  server.close();

  destruction.wait_until_paused();
  loop.run_until_idle();
  EXPECT_FALSE(outcome.has_value()) << "it was reported while the call held the channel";

  destruction.resume();
  loop.run_until([&] { return outcome.has_value(); });
  EXPECT_THAT(outcome->reply, FailsWith(Code::kUnavailable, "can't reach"));
  EXPECT_FALSE(outcome->was_answered);
}

}  // namespace
}  // namespace levee::client
