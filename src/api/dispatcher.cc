#include "api/dispatcher.h"

#include <algorithm>
#include <set>

#include "activity/tracker.h"
#include "base/either_stop.h"
#include "base/log.h"
#include "base/run_bounded.h"
#include "base/text.h"
#include "cluster/forwarder.h"
#include "levee/v1/chat.pb.h"
#include "levee/v1/live.pb.h"
#include "levee/v1/shards.pb.h"

namespace levee::api {
namespace {

// How many of one request's channels are checked for membership at a time.
constexpr std::size_t kConcurrentMemberChecks = 16;

// The checks that every request must pass before its handler sees it.
Result<> validate(const Operation& operation, const wire::Proto& request) {
  if (operation.channel_field != nullptr) {
    return check_name("channel_id", operation.channel_of(request));
  }
  return {};
}

}  // namespace

Operation& Dispatcher::declare(const wire::Proto& prototype) {
  const wire::Method& method = wire::method_taking(*prototype.GetDescriptor());
  const v1::OperationOptions& options = wire::options_of(method);
  LEVEE_CHECK(options.scope() != v1::SCOPE_UNSPECIFIED);
  LEVEE_CHECK(!options.route().empty() || method.server_streaming());

  const NamedFields names(*method.input_type());
  LEVEE_CHECK(!options.end_users() || names.has(v1::NAMES_CHANNEL) || names.has(v1::NAMES_USER));

  return operations_.emplace_back(Operation{
      .method = method,
      .options = options,
      .prototype = prototype,
      .names = names,
      .channel_field = names.sole_channel(),
      .is_for_queue = method.service()->options().GetExtension(v1::uses_job_queue),
      .is_peer_call = method.input_type() == v1::CallPeerRequest::descriptor(),
      .seconds = metrics_.latency("levee_request_seconds", "Time taken to answer a request.",
                                  {{"operation", method.name()}}),
  });
}

cluster::Forwarder* Dispatcher::forwarder() const {
  return forwarder_ != nullptr && forwarder_->is_needed() ? forwarder_ : nullptr;
}

const Operation* Dispatcher::operation_for(const wire::Proto& request) const {
  const auto found =
      std::ranges::find(operations_, request.GetDescriptor(),
                        [](const Operation& each) { return each.method.input_type(); });
  return found == operations_.end() ? nullptr : &*found;
}

Task<Result<Reply>> Dispatcher::call(const Operation& operation, const wire::Proto& request,
                                     const Call& call) {
  const Time start = clock_.now();

  Result<> accepted = validate(operation, request);
  if (accepted && call.principal.is_end_user()) {
    accepted = co_await check_memberships(operation, request, call.principal);
  }

  // A refused request is no part of the activity of the channel that it names.
  if (!accepted && accepted.error().code == Code::kPermissionDenied) {
    count_failure(operation, accepted.error());
    co_return Failure(std::move(accepted).error());
  }

  Result<Reply> reply;
  if (accepted) {
    reply = co_await route(operation, request, call);
    // What a long poll has found may be newer than the caller's right to read it.
    if (reply && operation.options.waits() && operation.options.scope() == v1::SCOPE_READ) {
      accepted = call.principal.check_valid(clock_.now());
    }
  }
  if (!accepted) {
    reply = Failure(std::move(accepted).error());
  }

  const Duration taken = std::max(clock_.now() - start, Duration(0));
  operation.seconds.Observe(std::chrono::duration<double>(taken).count());
  if (!reply) {
    report_failure(operation, reply.error());
  }

  // A request counts at the node that the client asked, so that a ring's figures add up.
  if (!call.is_forwarded) {
    track_activity(operation, request, reply.has_value(), taken);
  }
  co_return reply;
}

Task<Result<Reply>> Dispatcher::route(const Operation& operation, const wire::Proto& request,
                                      const Call& call) {
  // A follower of a channel waits on the node that it asked, where the channel's changes come.
  const bool has_a_home =
      operation.is_for_queue || (operation.channel_field != nullptr && !operation.options.waits());
  return has_a_home && forwarder() != nullptr ? call_in_ring(operation, request, call)
                                              : operation.handler(request, call);
}

Task<Result<>> Dispatcher::check_member(std::string_view channel, std::string_view user) {
  LEVEE_CO_TRY(check_name("channel_id", channel));

  v1::CheckMemberRequest request;
  request.set_channel_id(std::string(channel));
  request.set_user(std::string(user));
  const Call call;
  const Reply reply = LEVEE_CO_TRY(co_await route(*operation_for(request), request, call));

  if (v1::CheckMemberResponse response;
      !response.ParseFromString(*reply) || !response.is_member()) {
    co_return fail(Code::kPermissionDenied, "user {} is not a member of the channel", quote(user));
  }
  co_return Result<>();
}

Task<Result<>> Dispatcher::check_memberships(const Operation& operation, const wire::Proto& request,
                                             const Principal& principal) {
  if (operation.channel_field != nullptr) {
    return check_member(operation.channel_of(request), principal.user);
  }

  std::set<std::string_view> seen;
  std::vector<Task<Result<>>> checks;
  operation.names.all_of(request, v1::NAMES_CHANNEL, [&](std::string_view channel) {
    if (seen.insert(channel).second) {
      checks.push_back(check_member(channel, principal.user));
    }
    return true;
  });
  return run_bounded(std::move(checks), kConcurrentMemberChecks);
}

// Writes are counted by the message service, which sees each channel's part of a batch.
void Dispatcher::track_activity(const Operation& operation, const wire::Proto& request,
                                bool succeeded, Duration taken) {
  activity::Period& period = tracker_.local();
  const v1::Scope scope = operation.options.scope();

  if (!succeeded) {
    ++period.errors;
    track_failure(operation, request);
  } else if (operation.pages_served != nullptr) {
    operation.pages_served->Increment();
    period.channels.add(operation.channel_of(request), {.reads = 1});
    period.page_reads.add(taken);
  } else if (scope == v1::SCOPE_WRITE) {
    period.writes.add(taken);
  } else if (scope == v1::SCOPE_ENQUEUE) {
    period.enqueues.add(taken);
  } else if (operation.channel_field != nullptr) {
    period.channels.add(operation.channel_of(request), {.other_reads = 1});
  }
}

void Dispatcher::track_failure(const Operation& operation, const wire::Proto& request) {
  if (operation.channel_field != nullptr && validate(operation, request)) {
    tracker_.local().channels.add(operation.channel_of(request), {.errors = 1});
  }
}

Task<Result<Reply>> Dispatcher::call_in_ring(const Operation& operation, const wire::Proto& request,
                                             const Call& call) {
  const cluster::Forwarder::Request forwarded{
      .channel = operation.is_for_queue ? std::string_view() : operation.channel_of(request),
      .message = request,
      .wants_json = call.encoding == Encoding::kJson,
      .was_forwarded = call.is_forwarded,
      .stop = call.stop,
  };
  if (cluster::Forwarder::Answer answer = co_await forwarder_->forward(forwarded)) {
    co_return std::move(*answer);
  }

  Result<Reply> reply =
      co_await (operation.options.waits() ? long_poll_locally(operation, request, call)
                                          : operation.handler(request, call));

  // The channel may have gone to another node while the request waited for its turn.
  if (!reply && !operation.is_for_queue &&
      forwarder_->has_moved(forwarded.channel, reply.error())) {
    co_return (co_await forwarder_->forward(forwarded)).value_or(std::move(reply));
  }
  co_return reply;
}

// A wait for jobs ends when the queue moves to another node. The client then polls again.
Task<Result<Reply>> Dispatcher::long_poll_locally(const Operation& operation,
                                                  const wire::Proto& request, const Call& call) {
  const EitherStop stop(call.stop, forwarder_->view()->queue_moved);
  Call until_moved = call;
  until_moved.stop = stop.token();
  co_return co_await operation.handler(request, until_moved);
}

Task<Result<>> Dispatcher::stream(const Operation& operation, const wire::Proto& request,
                                  const Call& call, Stream& stream) {
  Result<> result = validate(operation, request);
  if (result && call.principal.is_end_user()) {
    result = co_await check_memberships(operation, request, call.principal);

    // An EventSource gives up for good if it is refused. So an outage is left to the stream, which
    // checks the memberships again before it sends any event.
    if (!result && result.error().code == Code::kUnavailable &&
        request.GetDescriptor() == v1::StreamEventsRequest::descriptor()) {
      result = Result<>();
    }
  }
  if (result) {
    result = co_await operation.stream_handler(request, call, stream);
  }

  // A client that leaves, or a server that stops, is how a stream usually ends.
  if (!result && !call.stop.stop_requested()) {
    count_failure(operation, result.error());
  }
  co_return result;
}

void Dispatcher::count_failure(const Operation& operation, const Error& error) {
  ++tracker_.local().errors;
  report_failure(operation, error);
}

// In the metrics and the log.
void Dispatcher::report_failure(const Operation& operation, const Error& error) {
  const std::string& name = operation.method.name();
  const std::string code(code_name(error.code));

  const Metrics::Labels labels = {{"operation", name}, {"code", code}};
  metrics_.counter("levee_request_errors_total", "Requests that failed.", labels).Increment();
  log_event(Severity::kDebug, "request_failed",
            fmt::format("{} failed with {}: {}", name, code, printable(error.message)),
            {{"operation", name}, {"code", code}});
}

}  // namespace levee::api
