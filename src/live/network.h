#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/task.h"
#include "wire/schema.h"

namespace levee::live {

// Whom a subscription or a read is for. Work for a peer never waits for a third node, or for that
// peer: while owners change, two nodes could otherwise wait for each other.
enum class Requester { kListener, kPeer };

// The other nodes of the ring, as live updates need them. Any loop may call it.
class Network {
 public:
  virtual ~Network() = default;

  // False while this node is its store's only user.
  virtual bool is_shared() const = 0;

  // Changes whenever some channel may have had another owner since the last call.
  virtual std::int64_t epoch() = 0;

  // Every member knows the outcome of the writes that it began before this time, by its own clock.
  virtual Time resolved_before() const = 0;

  // The ID of the channel's owner, or nothing if that is this node.
  virtual std::optional<int> owner_of(std::string_view channel) const = 0;
  virtual std::vector<int> other_nodes() const = 0;

  // Calls an operation of live_peers.proto. Fails at once if the node is known to be down.
  template <class Response>
  Task<Result<Response>> call(int node, const wire::Proto& request, std::stop_token stop) {
    Response response;
    if (!response.ParseFromString(LEVEE_CO_TRY(co_await send(node, request, std::move(stop))))) {
      co_return fail(Code::kUnavailable, "the answer of node {} is malformed", node);
    }
    co_return response;
  }

 private:
  virtual Task<Result<std::string>> send(int node, const wire::Proto& request,
                                         std::stop_token stop) = 0;
};

}  // namespace levee::live
