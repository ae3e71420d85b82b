#include "api/frontend/listener.h"

#include <boost/asio/ip/v6_only.hpp>
#include <spdlog/spdlog.h>

#include "base/completion.h"

namespace levee::api {

namespace ip = boost::asio::ip;

Result<Listener> Listener::open(std::string protocol, const Address& address, Addresses which,
                                Loops& loops) {
  Listener listener(std::move(protocol), address, loops);

  boost::system::error_code error;
  ip::tcp::resolver resolver(loops.at(0).executor());
  for (const auto& found : resolver.resolve(address.host, std::to_string(address.port), error)) {
    const ip::address host = found.endpoint().address();
    error = listener.listen(host);
    if (which == Addresses::kFirst || error == boost::asio::error::address_in_use) {
      break;
    }
    if (!error && host == ip::address_v4::any()) {
      std::ignore = listener.listen(ip::address_v6::any());  // The machine may have no IPv6.
    }
  }

  if (listener.acceptors_.empty()) {
    return fail(Code::kUnavailable, "can't listen for {} on {}: {}", listener.protocol_,
                address.to_string(), error.message());
  }
  return listener;
}

boost::system::error_code Listener::listen(const ip::address& host) {
  try {
    const ip::tcp::endpoint endpoint(host, address_.port);
    auto acceptor = std::make_shared<Acceptor>(loops_.at(0).executor(), endpoint.protocol());
    acceptor->set_option(Acceptor::reuse_address(true));
    if (host.is_v6()) {
      acceptor->set_option(ip::v6_only(!acceptors_.empty()));
    }
    acceptor->bind(endpoint);
    acceptor->listen();

    address_.port = acceptor->local_endpoint().port();
    acceptors_.push_back(std::move(acceptor));
    return {};
  } catch (const boost::system::system_error& error) {
    return error.code();
  }
}

void Listener::start(Scope& scope, Clock& clock, OnConnection on_connection) {
  on_connection_ = std::move(on_connection);
  for (const std::shared_ptr<Acceptor>& acceptor : acceptors_) {
    scope.spawn(loops_.at(0), accept(acceptor, clock, scope.token()));
  }
}

Task<> Listener::accept(std::shared_ptr<Acceptor> acceptor, Clock& clock, std::stop_token stop) {
  const std::stop_callback on_stop(
      stop, [this, &acceptor] { loops_.at(0).post([acceptor] { acceptor->close(); }); });

  for (std::size_t count = 0; !stop.stop_requested(); ++count) {
    Loop& loop = loops_.at(count % loops_.size());
    auto [error, socket] = co_await completion_of<Socket>(
        [&](auto handler) { acceptor->async_accept(loop.executor(), std::move(handler)); });

    if (!error) {
      on_connection_(std::move(socket), loop);
    } else if (!stop.stop_requested()) {
      // The process is most likely out of file descriptors, so wait for some to be closed.
      spdlog::warn("can't accept a connection for {}: {}", protocol_, error.message());
      co_await clock.sleep(std::chrono::milliseconds(100), stop);
    }
  }
}

}  // namespace levee::api
