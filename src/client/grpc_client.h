#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>

#include "base/address.h"
#include "base/task.h"
#include "client/client.h"
#include "client/credentials.h"

namespace grpc {
class Channel;
}

namespace levee::client {

// A connection to one server, which reconnects by itself. Thread-safe.
class GrpcClient final : public Client {
 public:
  struct CallOptions {
    Duration timeout = std::chrono::minutes(10);
    std::map<std::string, std::string> metadata;
    std::stop_token stop;  // Cancels the call.
  };

  struct Outcome {
    Result<std::string> reply;

    // False if the connection failed, and the server gave no answer. The error is then kUnavailable
    // if the server couldn't be reached, and kUnknown once the request may have left.
    bool was_answered = true;
  };

  GrpcClient(const Address& server, const Credentials& credentials);

  // For loops. The arguments must outlive the task.
  Task<Outcome> send(const wire::Proto& request, const CallOptions& options);

 private:
  // Doesn't block, and calls `done` on one of gRPC's threads.
  void start(const wire::Proto& request, const CallOptions& options,
             std::move_only_function<void(Outcome)> done);

  Result<std::string> exchange(const wire::Proto& request) override;

  std::string server_;
  std::string authorization_;  // Empty without a token.
  bool uses_tls_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace levee::client
