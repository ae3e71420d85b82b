#include "api/admission/admission_control.h"

#include "api/admission/tenant.h"
#include "base/text.h"
#include "levee/v1/jobs.pb.h"
#include "levee/v1/live.pb.h"
#include "wire/message_jobs.h"

namespace levee::api {
namespace {

// The memory that a request needs beyond its own bytes, and that each item of its lists needs.
constexpr std::size_t kBytesPerRequest = 4 << 10;
constexpr std::size_t kBytesPerItem = 256;

// Cheaper than comparing descriptors, each of which protobuf gives through std::call_once.
template <class Request>
bool takes(const Operation& operation) {
  return &operation.prototype == &Request::default_instance();
}

std::size_t items_in(const Operation& operation, const wire::Proto& request) {
  const google::protobuf::Descriptor& type = *operation.method.input_type();
  const google::protobuf::Reflection& reflection = *request.GetReflection();

  std::size_t items = 0;
  for (int index = 0; index < type.field_count(); ++index) {
    if (const wire::Field* field = type.field(index); field->is_repeated()) {
      items += reflection.FieldSize(request, field);
    }
  }

  // A batch of sends or completions has its new jobs one level down.
  if (takes<v1::SendMessagesRequest>(operation) || takes<v1::CompleteJobsRequest>(operation)) {
    items += wire::count_attached_jobs(request);
  }
  return items;
}

bool is_long_poll(const Operation& operation, const wire::Proto& request) {
  // A peer's call may wait too, but its client already holds a long poll on the calling server.
  if (!operation.options.waits() || operation.is_peer_call) {
    return false;
  }

  const wire::Field* wait = request.GetDescriptor()->FindFieldByName("wait_ms");
  if (wait == nullptr) {
    return true;
  }
  const google::protobuf::Reflection& reflection = *request.GetReflection();
  return wait->cpp_type() == wire::Field::CPPTYPE_INT64 ? reflection.GetInt64(request, wait) > 0
                                                        : reflection.GetInt32(request, wait) > 0;
}

bool is_lease(const wire::Proto& request) {
  return request.GetDescriptor() == v1::LeaseJobsRequest::descriptor();
}

std::size_t share_of_a_user(std::size_t capacity) {
  return std::max<std::size_t>(capacity / 20, 10);
}

std::string user_key(const Principal& principal) {
  return fmt::format("{}\n{}", principal.account, principal.user);
}

bool is_lease_from_pool(const wire::Proto& request) {
  return is_lease(request) && !static_cast<const v1::LeaseJobsRequest&>(request).has_account();
}

std::string quota_key(const Tenant& tenant) {
  return std::string(tenant.kind).append(" ").append(tenant.name);
}

Failure no_room(std::string_view what, const Tenant& tenant) {
  return fail(Code::kResourceExhausted, "the server has no room for more {} of {} {}", what,
              tenant.kind, quote(tenant.name));
}

Counter& shed_counter(Metrics& metrics, const std::string& limit) {
  return metrics.counter("levee_shed_total", "What was refused or dropped, by the limit it met.",
                         {{"limit", limit}});
}

}  // namespace

AdmissionControl::AdmissionControl(const Options& options, Dispatcher& dispatcher,
                                   const Clock& clock, Metrics& metrics)
    : options_(options),
      dispatcher_(dispatcher),
      shed_connections_(shed_counter(metrics, "connections")),
      shed_requests_(shed_counter(metrics, "requests")),
      shed_long_polls_(shed_counter(metrics, "long_polls")),
      shed_user_writes_(shed_counter(metrics, "user_writes")),
      shed_streams_(shed_counter(metrics, "streams")),
      transfers_(options.request_bytes, clock, shed_counter(metrics, "transfers")),
      memory_(options.request_bytes, TransferBudget::kSmallBytes),
      peer_memory_(options.request_bytes, TransferBudget::kSmallBytes),
      long_polls_(options.long_polls, /*small=*/1),
      user_writes_(options.user_writes, clock),
      streams_(options.streams, /*small=*/1),
      user_streams_(options.streams, /*small=*/1, share_of_a_user(options.streams)),
      user_long_polls_(options.long_polls, /*small=*/1, share_of_a_user(options.long_polls)) {}

std::size_t AdmissionControl::max_connections() const {
  const std::size_t taken = std::min(options_.sockets, stream_connections_.load());
  return std::min(options_.connections, (options_.sockets - taken) / 2);
}

Result<AdmissionControl::Permit> AdmissionControl::admit(const Operation& operation,
                                                         const wire::Proto& request,
                                                         RequestSize size,
                                                         const Principal& principal) {
  if (principal.is_end_user() && operation.options.scope() == v1::SCOPE_WRITE) {
    LEVEE_TRY(charge_user_write(operation, request, principal));
  }

  const Tenant tenant = tenant_of(operation, request, principal);
  if (takes<v1::StreamEventsRequest>(operation)) {
    return admit_stream(tenant, principal);
  }

  const std::string key = quota_key(tenant);

  const auto refuse = [&](Counter& shed, std::string_view what) {
    shed.Increment();
    if (!principal.is_end_user()) {  // Who may not be a member of the channel.
      dispatcher_.track_failure(operation, request);
    }
    return no_room(what, tenant);
  };

  // Long polls have a quota of their own, so here one is charged only for its contents.
  const bool waits = is_long_poll(operation, request);
  std::size_t cost =
      size.bytes + items_in(operation, request) * kBytesPerItem + (waits ? 1 : kBytesPerRequest);
  if (size.holds_connection && !waits) {
    cost = std::max(cost, options_.request_bytes / options_.connections);
  }

  // A client's request holds its quota while it waits for a peer. With one budget for both, busy
  // servers would refuse the very calls that free each other's.
  TenantQuota& quota = operation.is_peer_call ? peer_memory_ : memory_;
  std::optional<TenantQuota::Reservation> memory = quota.reserve(key, cost);
  if (!memory) {
    return refuse(shed_requests_, "requests");
  }

  if (!waits) {
    return Permit{tenant.id(), std::move(*memory)};
  }

  // The pools' workers are one tenant, so they leave half for the followers of channels and the
  // accounts' own workers. Those are many tenants, so they must leave a quarter.
  const std::size_t keep_free = is_lease_from_pool(request) ? 0 : (options_.long_polls + 3) / 4;
  std::optional<TenantQuota::Reservation> long_poll = long_polls_.reserve(key, 1, keep_free);
  if (!long_poll && !is_lease(request)) {
    return refuse(shed_long_polls_, "long polls");
  }

  const bool must_not_wait = !long_poll;
  Permit permit{tenant.id(), std::move(*memory), std::move(long_poll), must_not_wait};
  if (principal.is_end_user()) {
    return add_user_long_poll(std::move(permit), principal);
  }
  return permit;
}

Result<AdmissionControl::Permit> AdmissionControl::add_user_long_poll(Permit permit,
                                                                      const Principal& principal) {
  std::optional<TenantQuota::Reservation> own = user_long_polls_.reserve(user_key(principal), 1);
  if (!own) {
    shed_long_polls_.Increment();
    return no_room("long polls", Tenant{"user", principal.user});
  }
  permit.user_share.emplace(std::move(*own));
  return permit;
}

Result<AdmissionControl::Permit> AdmissionControl::admit_stream(const Tenant& tenant,
                                                                const Principal& principal) {
  std::optional<TenantQuota::Reservation> place = streams_.reserve(quota_key(tenant), 1);
  if (!place) {
    shed_streams_.Increment();
    return no_room("streams", tenant);
  }
  if (!principal.is_end_user()) {
    return Permit{tenant.id(), std::move(*place)};
  }

  std::optional<TenantQuota::Reservation> own = user_streams_.reserve(user_key(principal), 1);
  if (!own) {
    shed_streams_.Increment();
    return no_room("streams", Tenant{"user", principal.user});
  }
  return Permit{.tenant = tenant.id(), .room = std::move(*place), .user_share = std::move(own)};
}

// Each item of a batch names a channel, and counts as a write.
Result<> AdmissionControl::charge_user_write(const Operation& operation, const wire::Proto& request,
                                             const Principal& principal) {
  std::int64_t writes = 0;
  operation.names.all_of(request, v1::NAMES_CHANNEL, [&writes](std::string_view /*channel*/) {
    ++writes;
    return true;
  });

  Result<> charged = user_writes_.charge(principal, std::max<std::int64_t>(writes, 1));
  if (!charged) {
    shed_user_writes_.Increment();
  }
  return charged;
}

Task<Result<Reply>> AdmissionControl::call(const Permit& permit, const Operation& operation,
                                           const wire::Proto& request, const Call& call) {
  co_await continue_as(permit.tenant);
  co_return co_await (permit.must_not_wait ? lease_without_waiting(operation, request, call)
                                           : dispatcher_.call(operation, request, call));
}

// Without a job it is refused, since a worker would answer an empty reply by asking again at once.
Task<Result<Reply>> AdmissionControl::lease_without_waiting(const Operation& operation,
                                                            const wire::Proto& request,
                                                            const Call& call) {
  auto at_once = static_cast<const v1::LeaseJobsRequest&>(request);
  at_once.clear_wait_ms();

  const Reply reply = LEVEE_CO_TRY(co_await dispatcher_.call(operation, at_once, call));
  if (*reply != *encode(v1::LeaseJobsResponse(), call.encoding)) {
    co_return reply;
  }

  const Failure refusal = no_room("long polls", tenant_of(operation, request, call.principal));
  shed_long_polls_.Increment();
  dispatcher_.count_failure(operation, refusal.error());
  co_return refusal;
}

Error AdmissionControl::transfer_dropped_error() {
  return {Code::kResourceExhausted,
          "the server has no room for more requests and replies in transfer"};
}

}  // namespace levee::api
