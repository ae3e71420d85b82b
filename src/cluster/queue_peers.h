#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/clock.h"
#include "client/grpc_client.h"
#include "queue/peers.h"

namespace levee::cluster {

// Carries the job queue's calls to the other servers that share its database, over gRPC. Those
// servers need not be a ring. Any loop may call it, and it must outlive its calls.
class QueuePeers final : public queue::Peers {
 public:
  // A connection that has had no new call for this long is closed once its calls have ended.
  // Otherwise gRPC would go on dialling every address at which a server has ever been.
  static constexpr Duration kIdleTimeout = std::chrono::minutes(1);

  QueuePeers(std::string own_address, Reloadable<client::Credentials> credentials,
             const Clock& clock);

  Task<Result<std::string>> call(std::string address, std::string request, Duration timeout,
                                 std::stop_token stop) override;

  std::size_t connection_count() const;

 private:
  struct Connection {
    std::shared_ptr<client::GrpcClient> client;
    Time last_used;
  };

  Result<std::shared_ptr<client::GrpcClient>> client_for(const std::string& address);

  const std::string own_address_;
  const Reloadable<client::Credentials> credentials_;
  const Clock& clock_;

  mutable std::mutex mutex_;
  std::map<std::string, Connection> connections_;  // By address.
  Time next_sweep_;
};

}  // namespace levee::cluster
