#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "cluster/membership.h"
#include "messages/coalescer.h"

namespace levee::cluster {

// The gRPC metadata of a forwarded call. Its value names the encoding that the client wants, so the
// owner's reply can be passed on as it is. A call that has it is never forwarded again.
inline constexpr const char* kForwardedKey = "levee-forwarded";
inline constexpr const char* kForwardedForJson = "json";
inline constexpr const char* kForwardedForProtobuf = "protobuf";

// Takes a request to the node that owns its channel. Any of the loops may call it.
class Forwarder {
 public:
  using Reply = std::shared_ptr<const std::string>;

  struct Request {
    std::string_view channel;
    const wire::Proto& message;
    bool wants_json = false;
    std::stop_token stop;  // For a long poll.
  };

  Forwarder(Membership& membership, Loops& loops, Clock& clock, Metrics& metrics);

  std::shared_ptr<const View> view() const { return membership_.view(); }

  // The owner's answer, or nothing if this node should serve the request itself. An owner that is
  // down passes to the next; but a write that may have reached it is not sent again, and gives
  // kUnknown.
  Task<std::optional<Result<Reply>>> forward(Request request);

 private:
  using Answer = std::optional<Result<Reply>>;

  Task<Answer> try_owners(const Request& request, const v1::OperationOptions& operation);

  Membership& membership_;
  std::vector<std::unique_ptr<messages::Coalescer<Answer>>> reads_;
  Counter& forwarded_;
};

}  // namespace levee::cluster
