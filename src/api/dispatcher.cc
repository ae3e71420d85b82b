#include "api/dispatcher.h"

#include <algorithm>

#include "base/either_stop.h"
#include "base/text.h"
#include "cluster/forwarder.h"

namespace levee::api {
namespace {

std::string channel_of(const Operation& operation, const wire::Proto& request) {
  return request.GetReflection()->GetString(request, operation.channel_field);
}

// What every request must pass before its handler sees it.
Result<> admit(const Operation& operation, const wire::Proto& request) {
  if (operation.channel_field != nullptr) {
    return check_name("channel_id", channel_of(operation, request));
  }
  return {};
}

}  // namespace

Operation& Dispatcher::declare(const wire::Proto& prototype) {
  const wire::Method& method = wire::method_taking(*prototype.GetDescriptor());
  const v1::OperationOptions& options = wire::options_of(method);
  LEVEE_CHECK(options.scope() != v1::SCOPE_UNSPECIFIED);
  LEVEE_CHECK(options.route().empty() == method.server_streaming());

  return operations_.emplace_back(Operation{
      .method = method,
      .options = options,
      .prototype = prototype,
      .channel_field = method.input_type()->FindFieldByName("channel_id"),
      .seconds = metrics_.latency("levee_request_seconds", "Time taken to answer a request.",
                                  {{"operation", method.name()}}),
  });
}

const Operation& Dispatcher::operation_for(const wire::Proto& request) const {
  const auto found =
      std::ranges::find(operations_, request.GetDescriptor(),
                        [](const Operation& each) { return each.method.input_type(); });
  LEVEE_CHECK(found != operations_.end());
  return *found;
}

Task<Result<Reply>> Dispatcher::call(const Operation& operation, const wire::Proto& request,
                                     const Call& call) {
  const Time start = clock_.now();

  Result<Reply> reply;
  if (Result<> admitted = admit(operation, request); !admitted) {
    reply = Failure(std::move(admitted).error());
  } else if (forwarder_ != nullptr && operation.channel_field != nullptr) {
    reply = co_await call_in_ring(operation, request, call);
  } else {
    reply = co_await operation.handler(request, call);
  }

  const std::chrono::duration<double> taken = std::max(clock_.now() - start, Duration(0));
  operation.seconds.Observe(taken.count());
  if (!reply) {
    count_failure(operation, reply.error());
  } else if (operation.served != nullptr && !call.is_forwarded) {
    operation.served->Increment();
  }
  co_return reply;
}

Task<Result<Reply>> Dispatcher::call_in_ring(const Operation& operation, const wire::Proto& request,
                                             const Call& call) {
  const std::shared_ptr<const cluster::View> view = forwarder_->view();
  if (std::optional<Error> refusal = view->refusal(call.is_forwarded)) {
    co_return Failure(std::move(*refusal));
  }

  if (!call.is_forwarded) {
    const std::string channel = channel_of(operation, request);
    const bool wants_json = call.encoding == Encoding::kJson;
    if (auto answer = co_await forwarder_->forward({channel, request, wants_json, call.stop})) {
      co_return std::move(*answer);
    }
  }
  if (!operation.options.waits()) {
    co_return co_await operation.handler(request, call);
  }

  // Only the owner hears of a write, so a long poll ends when the owners change, and is made again.
  const EitherStop stop(call.stop, view->outdated);
  co_return co_await operation.handler(request, {.encoding = call.encoding, .stop = stop.token()});
}

Task<Result<>> Dispatcher::stream(const Operation& operation, const wire::Proto& request,
                                  const Call& call, Stream& stream) {
  Result<> result = admit(operation, request);
  if (result) {
    result = co_await operation.stream_handler(request, call, stream);
  }

  if (!result) {
    count_failure(operation, result.error());
  }
  co_return result;
}

void Dispatcher::count_failure(const Operation& operation, const Error& error) {
  const Metrics::Labels labels = {{"operation", operation.method.name()},
                                  {"code", std::string(code_name(error.code))}};
  metrics_.counter("levee_request_errors_total", "Requests that failed.", labels).Increment();
}

}  // namespace levee::api
