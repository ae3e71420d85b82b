#pragma once

#include <atomic>
#include <cstddef>
#include <limits>
#include <optional>

#include "api/admission/tenant_quota.h"
#include "api/admission/transfer_budget.h"
#include "api/admission/write_rate.h"
#include "api/dispatcher.h"
#include "base/clock.h"
#include "base/metrics.h"

namespace levee::api {

// Limits how much a server takes on at once, over both frontends, and sheds the excess. The limits
// are described in docs/limits.md. Thread-safe.
class AdmissionControl {
 public:
  struct Options {
    std::size_t connections;  // On each port.
    std::size_t long_polls;   // A watch of one channel counts as a long poll.

    // There are three budgets of this size: for transfers, for the clients' requests that are being
    // answered, and for the calls of the queue's other servers.
    std::size_t request_bytes;

    WriteRate::Options user_writes;

    std::size_t streams = 1;  // Of events, on both ports together.

    // For the connections of both ports. Those that HTTP's streams hold are taken from it first.
    std::size_t sockets = std::numeric_limits<std::size_t>::max();
  };

  // The quota that one request holds. Keep it until the request has been answered.
  struct Permit {
    TenantId tenant;
    TenantQuota::Reservation room;  // Its memory, or for a stream of events its place.
    std::optional<TenantQuota::Reservation> long_poll;

    // It is a lease that would wait, but there is no room for that. It may still take ready jobs.
    bool must_not_wait = false;

    // If it is an end user's stream or long poll.
    std::optional<TenantQuota::Reservation> user_share;
  };

  struct RequestSize {
    std::size_t bytes = 0;  // On the wire.

    // If so, it is charged enough that a tenant's quota of memory also bounds its connections.
    bool holds_connection = false;
  };

  AdmissionControl(const Options& options, Dispatcher& dispatcher, const Clock& clock,
                   Metrics& metrics);

  // Admits a decoded request, unless its tenant has used up its quota, or its end user writes too
  // often. Call it on a loop.
  Result<Permit> admit(const Operation& operation, const wire::Proto& request, RequestSize size,
                       const Principal& principal);

  // Waits for the tenant's turn on this loop, and dispatches the request. The caller then goes on
  // working for that tenant.
  Task<Result<Reply>> call(const Permit& permit, const Operation& operation,
                           const wire::Proto& request, const Call& call);

  // On each port, apart from those that have become streams.
  std::size_t max_connections() const;
  std::atomic<std::size_t>& stream_connections() { return stream_connections_; }
  void count_shed_connection() { shed_connections_.Increment(); }

  TransferBudget& transfers() { return transfers_; }

  // The error for a client whose transfer was dropped.
  static Error transfer_dropped_error();

 private:
  Result<Permit> add_user_long_poll(Permit permit, const Principal& principal);
  Result<Permit> admit_stream(const Tenant& tenant, const Principal& principal);
  Result<> charge_user_write(const Operation& operation, const wire::Proto& request,
                             const Principal& principal);
  Task<Result<Reply>> lease_without_waiting(const Operation& operation, const wire::Proto& request,
                                            const Call& call);

  const Options options_;
  Dispatcher& dispatcher_;
  Counter& shed_connections_;
  Counter& shed_requests_;
  Counter& shed_long_polls_;
  Counter& shed_user_writes_;
  Counter& shed_streams_;

  TransferBudget transfers_;
  TenantQuota memory_;
  TenantQuota peer_memory_;
  TenantQuota long_polls_;
  WriteRate user_writes_;
  TenantQuota streams_;

  // These keep one end user from taking all of their account's room.
  TenantQuota user_streams_;
  TenantQuota user_long_polls_;

  std::atomic<std::size_t> stream_connections_ = 0;
};

}  // namespace levee::api
