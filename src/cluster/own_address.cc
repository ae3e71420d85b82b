#include "cluster/own_address.h"

#include <boost/asio/ip/udp.hpp>
#include <spdlog/spdlog.h>

#include "base/completion.h"
#include "base/loop.h"

namespace levee::cluster {
namespace {

namespace asio = boost::asio;
using Endpoint = asio::ip::udp::endpoint;

Task<std::vector<Endpoint>> resolve(const Address& address) {
  asio::ip::udp::resolver resolver(Loop::current().executor());
  const auto [error, found] =
      co_await completion_of<asio::ip::udp::resolver::results_type>([&](auto handler) {
        resolver.async_resolve(address.host, std::to_string(address.port), std::move(handler));
      });
  if (error) {
    spdlog::warn("can't resolve {}: {}", address.host, error.message());
  }
  co_return std::vector<Endpoint>(found.begin(), found.end());
}

// Connecting a UDP socket picks a route, and sends nothing.
std::optional<std::string> interface_towards(const Endpoint& remote) {
  asio::ip::udp::socket socket(Loop::current().executor());
  boost::system::error_code error;
  if (socket.connect(remote, error)) {
    return std::nullopt;
  }
  return socket.local_endpoint().address().to_string();
}

}  // namespace

bool is_wildcard(std::string_view host) {
  return host == "0.0.0.0" || host == "::";
}

Task<Result<std::string>> find_address_towards(Address database, int port) {
  for (const Endpoint& endpoint : co_await resolve(database)) {
    if (const std::optional<std::string> host = interface_towards(endpoint)) {
      co_return Address{*host, port}.to_string();
    }
  }
  co_return fail(Code::kUnavailable, "no interface leads to {}", database.to_string());
}

Task<Result<std::string>> find_own_address(Peers& peers, std::uint64_t instance,
                                           std::vector<Address> listed, Address database, int port,
                                           std::stop_token stop) {
  std::vector<Address> candidates;
  std::vector<Task<Result<std::uint64_t>>> greetings;
  for (const Address& name : listed) {
    for (const Endpoint& endpoint : co_await resolve(name)) {
      candidates.push_back({endpoint.address().to_string(), name.port});
      greetings.push_back(peers.instance_at(candidates.back(), stop));
    }
  }

  const std::vector<Result<std::uint64_t>> answers = co_await run_all(std::move(greetings));
  for (std::size_t index = 0; index < answers.size(); ++index) {
    if (answers[index] && *answers[index] == instance) {
      co_return candidates[index].to_string();
    }
  }
  co_return co_await find_address_towards(std::move(database), port);
}

}  // namespace levee::cluster
