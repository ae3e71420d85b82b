#include "cluster/queue_peers.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"

namespace levee::cluster {
namespace {

// A socket that is bound but doesn't listen refuses every connection.
class RefusingPort {
 public:
  std::string address() const {
    return fmt::format("127.0.0.1:{}", socket_.local_endpoint().port());
  }

 private:
  boost::asio::io_context context_;
  boost::asio::ip::tcp::socket socket_{context_, {boost::asio::ip::address_v4::loopback(), 0}};
};

class QueuePeersTest : public ::testing::Test {
 protected:
  Result<std::string> call(std::string address, std::string request = "request") {
    return block_on(loops_.at(0), peers_.call(std::move(address), std::move(request),
                                              std::chrono::minutes(1), {}));
  }

  ManualClock clock_;
  Loops loops_{1};
  QueuePeers peers_{"caller:1", {}, clock_};
};

TEST_F(QueuePeersTest, ACallThatCannotHaveArrivedIsUnavailable) {
  const RefusingPort port;

  EXPECT_THAT(call(port.address()), FailsWith(Code::kUnavailable, "can't reach"));
  EXPECT_THAT(call("no port"), FailsWith(Code::kUnavailable, "a server's address"));
  EXPECT_THAT(call(port.address(), std::string(wire::kMaxPeerCallBytes, 'x')),
              FailsWith(Code::kUnavailable, "at most 33 MiB"));
}

TEST_F(QueuePeersTest, KeepsOneConnectionToEachServerUntilItIsIdle) {
  const RefusingPort busy;
  const RefusingPort idle;
  std::ignore = call(busy.address());
  std::ignore = call(idle.address());

  clock_.advance(QueuePeers::kIdleTimeout / 2);
  std::ignore = call(busy.address());
  EXPECT_EQ(peers_.connection_count(), 2);

  clock_.advance(QueuePeers::kIdleTimeout / 2);
  std::ignore = call(busy.address());
  EXPECT_EQ(peers_.connection_count(), 1);
}

}  // namespace
}  // namespace levee::cluster
