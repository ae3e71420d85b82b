#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/reloadable.h"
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

  // Each call uses the credentials as they are when it starts.
  GrpcClient(const Address& server, Reloadable<Credentials> credentials);

  // For loops. The arguments must outlive the task.
  Task<Outcome> send(const wire::Proto& request, const CallOptions& options);

 private:
  // Doesn't block, and calls `done` on one of gRPC's threads.
  void start(const wire::Proto& request, const CallOptions& options,
             std::move_only_function<void(Outcome)> done);

  Result<std::string> exchange(const wire::Proto& request) override;

  std::shared_ptr<grpc::Channel> channel_for(const std::shared_ptr<const Credentials>& credentials);

  const std::string server_;
  const Reloadable<Credentials> credentials_;

  std::mutex mutex_;
  std::shared_ptr<const Credentials> last_used_;

  // A change of trust adds one. The older ones stay, because a call must not be their last owner.
  std::vector<std::shared_ptr<grpc::Channel>> channels_;
};

}  // namespace levee::client
