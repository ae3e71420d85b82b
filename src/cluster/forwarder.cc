#include "cluster/forwarder.h"

#include "base/either_stop.h"
#include "base/text.h"

namespace levee::cluster {
namespace {

using namespace std::chrono_literals;

// Only a last resort: a call to a node that has stopped answering is ended by the health check.
constexpr Duration kForwardTimeout = 60s;
constexpr Duration kWaitingTimeout = 24h;  // A bulk cancel takes as long as its jobs need.

constexpr int kMaxSends = 8;

// Reading a change feed isn't a plain read: only the owner knows which of its writes are still
// under way.
bool is_plain_read(const v1::OperationOptions& operation) {
  return operation.scope() == v1::SCOPE_READ && !operation.waits();
}

Result<Forwarder::Reply> as_reply(Result<std::string> bytes) {
  return std::make_shared<const std::string>(LEVEE_TRY(std::move(bytes)));
}

}  // namespace

Forwarder::Forwarder(Membership& membership, Loops& loops, Clock& clock, Metrics& metrics)
    : membership_(membership),
      forwarded_(metrics.counter("levee_forwarded_total", "Calls passed on to another node.")) {
  while (reads_.size() < loops.size()) {
    reads_.push_back(std::make_unique<Coalescer<Answer>>(clock));
  }
}

Task<Forwarder::Answer> Forwarder::forward(Request request) {
  const bool is_for_queue = request.channel.empty();
  if (is_for_queue ? view()->holds_queue : view()->owns(request.channel)) {
    co_return std::nullopt;
  }

  const wire::Method& method = wire::method_taking(*request.message.GetDescriptor());
  const v1::OperationOptions& operation = wire::options_of(method);
  if (is_for_queue) {
    co_return co_await to_queue_holder(request, operation);
  }
  if (!is_plain_read(operation) || request.was_forwarded) {
    co_return co_await to_owner(request, operation);
  }

  // No spacing here: the owner spaces its queries, which slows these too.
  const std::string key = fmt::format("{} {} {}", method.name(), request.wants_json,
                                      request.message.SerializeAsString());
  co_return co_await reads_[Loop::current().index()]->get(
      key, Duration(0), [&] { return to_owner(request, operation); });
}

bool Forwarder::has_moved(std::string_view channel, const Error& error) const {
  const std::shared_ptr<const View> seen = view();
  return error.code == Code::kUnavailable && !seen->members.empty() && !seen->owns(channel);
}

// A forwarded request is passed on again only by a member, and only to a node with a higher
// rendezvous score. So it can't be forwarded for ever, however much the nodes' views differ.
Task<Forwarder::Answer> Forwarder::to_owner(const Request& request,
                                            const v1::OperationOptions& operation) {
  for (int sends = 1;;) {
    const std::shared_ptr<const View> seen = view();
    const Member* owner = is_plain_read(operation) ? seen->reader_of(request.channel)
                                                   : seen->owner_of(request.channel);
    if (owner == nullptr || owner->is_this_node || (request.was_forwarded && !seen->is_member())) {
      co_return std::nullopt;
    }

    if (!owner->is_up()) {
      if (!co_await membership_.view_changed(seen, owner->down_since + Membership::kFailover)) {
        co_return fail(Code::kUnavailable, "node {} owns channel {}, and can't be reached: {}",
                       owner->node_id, quote(request.channel), *owner->problem);
      }
      continue;
    }

    auto [reply, was_answered] = co_await send(*owner, request, operation);
    if (reply || request.stop.stop_requested() || ++sends > kMaxSends) {
      co_return as_reply(std::move(reply));
    }

    const std::shared_ptr<const View> later = view();
    const Member* next = later->owner_of(request.channel);
    const bool is_replaced = next != nullptr && next->client != owner->client;
    const bool did_nothing = reply.error().code == Code::kUnavailable ||
                             (!was_answered && operation.scope() == v1::SCOPE_READ);
    if (!did_nothing || (was_answered && !is_replaced)) {
      co_return Failure(reply.error());
    }
  }
}

Task<Forwarder::Answer> Forwarder::to_queue_holder(const Request& request,
                                                   const v1::OperationOptions& operation) {
  // Another node may have recorded a queue, or come back with it, a moment ago.
  if (view()->queue.queue() == 0 || request.was_forwarded) {
    LEVEE_CO_TRY(co_await membership_.refresh());
  }
  if (view()->queue.queue() == 0 && operation.scope() != v1::SCOPE_READ) {
    LEVEE_CO_TRY(co_await membership_.offer_queue());
  }

  const std::shared_ptr<const View> seen = view();
  if (seen->holds_queue || (seen->queue.queue() == 0 && operation.scope() == v1::SCOPE_READ)) {
    co_return std::nullopt;
  }
  if (request.was_forwarded) {
    co_return fail(Code::kUnavailable, "this node doesn't hold the ring's job queue");
  }

  const Member* holder = seen->queue_holder();
  if (holder == nullptr || holder->is_this_node || !holder->is_up()) {
    co_return fail(Code::kUnavailable,
                   "the ring's job queue is in {}, and its node is down. If it is gone for good, "
                   "run `levee ring --take-queue`",
                   printable(seen->queue.folder()));
  }
  co_return as_reply((co_await send(*holder, request, operation)).reply);
}

Task<client::GrpcClient::Outcome> Forwarder::send(const Member& member, const Request& request,
                                                  const v1::OperationOptions& operation) {
  const EitherStop stop(member.declared_down, operation.waits() ? request.stop : std::stop_token());
  const client::GrpcClient::CallOptions options{
      .timeout = operation.waits() ? kWaitingTimeout : kForwardTimeout,
      .metadata = {{kForwardedKey, request.wants_json ? kForwardedForJson : kForwardedForProtobuf}},
      .stop = stop.token(),
  };

  forwarded_.Increment();
  client::GrpcClient::Outcome outcome = co_await member.client->send(request.message, options);
  if (outcome.reply || outcome.was_answered) {
    co_return outcome;
  }

  if (operation.waits() && request.stop.stop_requested()) {
    // A long poll that is cut short has done nothing, but a bulk cancel may be half done.
    const Code code = operation.scope() == v1::SCOPE_ADMIN ? Code::kUnknown : Code::kUnavailable;
    co_return client::GrpcClient::Outcome{fail(code, "this node is stopping: ask another")};
  }
  co_await membership_.report_failure(member.client, outcome.reply.error());
  if (operation.scope() == v1::SCOPE_READ) {
    outcome.reply.error().code = Code::kUnavailable;
  }
  co_return outcome;
}

}  // namespace levee::cluster
