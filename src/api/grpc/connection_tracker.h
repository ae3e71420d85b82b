#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "api/admission/admission_control.h"
#include "api/frontend/listener.h"

namespace levee::api::rpc {

// Bounds gRPC's connections, and measures the requests that are arriving on them. gRPC does neither
// itself: it says nothing of a request until all of it has arrived. So Levee accepts the
// connections, and watches their sockets after it has handed them over. Thread-safe.
class ConnectionTracker {
  struct Connection;

 public:
  // Tracks one call, from the arrival of its headers until it has been answered.
  class ActiveCall {
   public:
    // `peer` is gRPC's name for the client. `on_growth` is called when more of the request has
    // arrived: on any thread, with no lock held, and possibly once after this has been destroyed.
    ActiveCall(ConnectionTracker& tracker, std::string peer, std::function<void()> on_growth);
    ~ActiveCall();

    // About how much of the request has arrived.
    std::size_t bytes() const { return bytes_; }

    // Records that the whole request has arrived. From now on the connection can't be evicted.
    void received(std::size_t bytes);

   private:
    friend class ConnectionTracker;

    void end_upload();

    ConnectionTracker& tracker_;
    const std::function<void()> on_growth_;
    std::shared_ptr<Connection> connection_;  // Null if the connection has gone.
    std::list<ActiveCall*>::iterator upload_;
    std::atomic<std::int64_t> bytes_ = 0;
    bool is_received_ = false;
  };

  explicit ConnectionTracker(AdmissionControl& admission) : admission_(admission) {}

  // Adds a new connection. At the limit, it evicts the connection that has gone longest without a
  // call being answered, and returns false if every connection is busy.
  bool admit(Socket& socket);

  // Divides the bytes that each connection has received among the requests arriving on it.
  void measure_uploads();

  void forget_closed();

 private:
  using ConnectionList = std::list<std::shared_ptr<Connection>>;

  // Each needs the lock.
  void move(Connection& connection, ConnectionList& list);
  void forget(Connection& connection);

  AdmissionControl& admission_;

  std::mutex mutex_;
  absl::flat_hash_map<std::string, std::shared_ptr<Connection>> by_name_;
  ConnectionList idle_;  // Longest idle first.
  ConnectionList busy_;
  std::vector<std::shared_ptr<Connection>> to_measure_;
};

}  // namespace levee::api::rpc
