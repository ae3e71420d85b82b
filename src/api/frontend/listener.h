#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <boost/asio/ip/tcp.hpp>

#include "base/address.h"
#include "base/clock.h"
#include "base/scope.h"

namespace levee::api {

using Socket = boost::asio::ip::tcp::socket::rebind_executor<Executor>::other;

// A frontend's listening port.
class Listener {
 public:
  // Which of the host name's addresses it listens on. With kAll, 0.0.0.0 also covers IPv6.
  enum class Addresses { kFirst, kAll };

  // Receives each new connection, and the loop that its socket belongs to.
  using OnConnection = std::function<void(Socket, Loop&)>;

  // It accepts on the first of `loops`. `protocol` names the frontend in errors.
  static Result<Listener> open(std::string protocol, const Address& address, Addresses which,
                               Loops& loops);

  // If port 0 was requested, this has the port that was assigned.
  const Address& address() const { return address_; }

  // Assigns connections to the loops round robin, until the scope stops. Don't move the listener
  // after this call.
  void start(Scope& scope, Clock& clock, OnConnection on_connection);

 private:
  using Acceptor = boost::asio::ip::tcp::acceptor::rebind_executor<Executor>::other;

  Listener(std::string protocol, Address address, Loops& loops)
      : protocol_(std::move(protocol)), address_(std::move(address)), loops_(loops) {}

  boost::system::error_code listen(const boost::asio::ip::address& host);
  Task<> accept(std::shared_ptr<Acceptor> acceptor, Clock& clock, std::stop_token stop);

  std::string protocol_;
  Address address_;
  Loops& loops_;
  std::vector<std::shared_ptr<Acceptor>> acceptors_;
  OnConnection on_connection_;
};

}  // namespace levee::api
