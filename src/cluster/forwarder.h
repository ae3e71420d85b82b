#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/coalescer.h"
#include "cluster/membership.h"

namespace levee::cluster {

// The gRPC metadata of a forwarded call. Its value names the encoding that the client wants, so the
// owner's reply can be passed on as it is. It grants nothing: the callee checks for itself that it
// should serve the request.
inline constexpr const char* kForwardedKey = "levee-forwarded";
inline constexpr const char* kForwardedForJson = "json";
inline constexpr const char* kForwardedForProtobuf = "protobuf";

// Takes a request to the node that owns its channel, or holds the job queue. Any loop may call it.
class Forwarder {
 public:
  using Reply = std::shared_ptr<const std::string>;

  // The other node's answer, or nothing if this node should serve the request itself.
  using Answer = std::optional<Result<Reply>>;

  struct Request {
    std::string_view channel;  // Empty for the job queue.
    const wire::Proto& message;
    bool wants_json = false;
    bool was_forwarded = false;
    std::stop_token stop;  // For a long poll.
  };

  Forwarder(Membership& membership, Loops& loops, Clock& clock, Metrics& metrics);

  // False while this node is the store's only user, and so serves everything.
  bool is_needed() const { return membership_.is_shared(); }

  std::shared_ptr<const View> view() const { return membership_.view(); }

  // When an owner is down, a plain read goes to the next node. Anything else waits for the owner to
  // return or be replaced; but a write that may have reached it is not sent again, and gives
  // kUnknown.
  Task<Answer> forward(Request request);

  // Whether a request that failed here, without writing, should be forwarded after all.
  bool has_moved(std::string_view channel, const Error& error) const;

 private:
  Task<Answer> to_owner(const Request& request, const v1::OperationOptions& operation);
  Task<Answer> to_queue_holder(const Request& request, const v1::OperationOptions& operation);
  Task<client::GrpcClient::Outcome> send(const Member& member, const Request& request,
                                         const v1::OperationOptions& operation);

  Membership& membership_;
  std::vector<std::unique_ptr<Coalescer<Answer>>> reads_;
  Counter& forwarded_;
};

}  // namespace levee::cluster
