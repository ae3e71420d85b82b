#include "cluster/forwarder.h"

#include "base/either_stop.h"

namespace levee::cluster {
namespace {

using namespace std::chrono_literals;

// Only a last resort: a call to a node that has stopped answering is ended by the health check.
constexpr Duration kForwardTimeout = 60s;
constexpr Duration kLongPollTimeout = 10min;

}  // namespace

Forwarder::Forwarder(Membership& membership, Loops& loops, Clock& clock, Metrics& metrics)
    : membership_(membership),
      forwarded_(metrics.counter("levee_forwarded_total", "Calls made to a channel's owner.")) {
  while (reads_.size() < loops.size()) {
    reads_.push_back(std::make_unique<messages::Coalescer<Answer>>(clock));
  }
}

Task<std::optional<Result<Forwarder::Reply>>> Forwarder::forward(Request request) {
  if (view()->owner_of(request.channel).client == nullptr) {
    co_return std::nullopt;
  }

  const wire::Method& method = wire::method_taking(*request.message.GetDescriptor());
  const v1::OperationOptions& operation = wire::options_of(method);
  if (operation.scope() != v1::SCOPE_READ || operation.waits()) {
    co_return co_await try_owners(request, operation);
  }

  // No spacing here: the owner spaces its queries, which slows these too.
  const std::string key = fmt::format("{} {} {}", method.name(), request.wants_json,
                                      request.message.SerializeAsString());
  co_return co_await reads_[Loop::current().index()]->get(
      key, Duration(0), [&] { return try_owners(request, operation); });
}

Task<Forwarder::Answer> Forwarder::try_owners(const Request& request,
                                              const v1::OperationOptions& operation) {
  for (std::size_t tries = view()->members.size(); tries > 0; --tries) {
    const std::shared_ptr<const View> seen = view();
    const Member& owner = seen->owner_of(request.channel);
    if (owner.client == nullptr) {
      break;
    }

    const EitherStop stop(owner.lost, operation.waits() ? request.stop : std::stop_token());
    const client::GrpcClient::CallOptions options{
        .timeout = operation.waits() ? kLongPollTimeout : kForwardTimeout,
        .metadata = {{kForwardedKey,
                      request.wants_json ? kForwardedForJson : kForwardedForProtobuf}},
        .stop = stop.token(),
    };
    forwarded_.Increment();
    auto [reply, was_answered] = co_await owner.client->send(request.message, options);

    if (reply) {
      co_return std::make_shared<const std::string>(std::move(*reply));
    }
    if (was_answered) {
      co_return Failure(reply.error());
    }
    if (operation.waits() && request.stop.stop_requested()) {
      co_return fail(Code::kUnavailable, "this node is stopping: ask another");
    }

    co_await membership_.report_failure(owner.address, reply.error());
    if (reply.error().code == Code::kUnknown && operation.scope() != v1::SCOPE_READ) {
      co_return Failure(reply.error());
    }
  }
  co_return std::nullopt;
}

}  // namespace levee::cluster
