#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>

#include "base/address.h"
#include "client/client.h"

namespace grpc {
class Channel;
}

namespace levee::client {

// A connection to one server, which mends itself. Thread-safe.
class GrpcClient final : public Client {
 public:
  struct CallOptions {
    Duration timeout = std::chrono::minutes(10);
    std::map<std::string, std::string> metadata;
    std::stop_token stop;  // Cancels the call.
  };

  using Done = std::function<void(Result<std::string> response)>;

  explicit GrpcClient(const Address& server);

  // Doesn't block, and calls `done` on one of gRPC's threads. A server that couldn't be reached
  // gives kUnavailable. Once the request may have left, any failure but Levee's own is kUnknown.
  void start(const wire::Proto& request, const CallOptions& options, Done done);

 private:
  Result<std::string> exchange(const wire::Proto& request) override;

  std::string server_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace levee::client
