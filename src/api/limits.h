#pragma once

#include <cstddef>
#include <optional>

#include "api/dispatcher.h"
#include "api/shares.h"
#include "api/transfers.h"

namespace levee::api {

// How much a server takes on at once, over both fronts. docs/limits.md is the manual. Thread-safe.
class Limits {
 public:
  struct Options {
    std::size_t connections;    // On each port.
    std::size_t long_polls;     // Streams too.
    std::size_t request_bytes;  // For the transfers, and as much again for requests being answered.
  };

  // Hold it until the request has its answer.
  struct Ticket {
    Shares::Share memory;
    std::optional<Shares::Share> long_poll;
  };

  Limits(const Options& options, Dispatcher& dispatcher, const Clock& clock, Metrics& metrics);

  // Lets a decoded request in, unless its channel or account has had its share. `bytes` is its size
  // as it came. Call it on a loop.
  Result<Ticket> admit(const Operation& operation, const wire::Proto& request, std::size_t bytes);

  // What a request should count for at the least if it takes up a connection, so that a tenant's
  // share of the memory is also its share of the connections.
  std::size_t bytes_per_connection() const { return options_.request_bytes / options_.connections; }

  std::size_t max_connections() const { return options_.connections; }
  void count_shed_connection() { shed_connections_.Increment(); }

  Transfers& transfers() { return transfers_; }

  // What a client is told whose transfer was dropped.
  static Error no_room_for_transfer();

 private:
  const Options options_;
  Dispatcher& dispatcher_;
  Counter& shed_connections_;
  Counter& shed_requests_;
  Counter& shed_long_polls_;

  Transfers transfers_;
  Shares memory_;
  Shares long_polls_;
};

}  // namespace levee::api
