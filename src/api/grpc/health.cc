#include "api/grpc/health.h"

#include <google/protobuf/wrappers.pb.h>

#include "base/either_stop.h"

namespace levee::api::rpc {
namespace {

// The protocol's two messages have one field each, and so are encoded as these are.
using HealthRequest = google::protobuf::StringValue;
using HealthResponse = google::protobuf::Int32Value;

enum class ServingStatus { kServing = 1, kNotServing = 2, kServiceUnknown = 3 };

Reply reply_with(ServingStatus status) {
  HealthResponse response;
  response.set_value(std::to_underlying(status));
  return encode(response, Encoding::kProtobuf);
}

}  // namespace

Health::Health(std::set<std::string> names, std::stop_token stopping)
    : names_(std::move(names)), stopping_(std::move(stopping)) {
  service_.add(
      {.path = "/grpc.health.v1.Health/Check", .serve = std::bind_front(&Health::check, this)});
  service_.add({.path = "/grpc.health.v1.Health/Watch",
                .may_wait = true,
                .serve = std::bind_front(&Health::watch, this)});
}

// An empty name stands for the whole server.
Task<Result<bool>> Health::is_known(Exchange& exchange) const {
  const grpc::Slice bytes = LEVEE_CO_TRY(co_await exchange.read());

  HealthRequest request;
  if (!request.ParseFromArray(bytes.begin(), static_cast<int>(bytes.size()))) {
    co_return invalid("the request is not a HealthCheckRequest");
  }
  co_return request.value().empty() || names_.contains(request.value());
}

Task<> Health::check(Exchange& exchange) const {
  const Result<bool> known = co_await is_known(exchange);

  Result<Reply> reply =
      reply_with(stopping_.stop_requested() ? ServingStatus::kNotServing : ServingStatus::kServing);
  if (!known) {
    reply = Failure(known.error());
  } else if (!*known) {
    reply = fail(Code::kNotFound, "there is no such service");
  }
  co_await exchange.finish(reply);
}

Task<> Health::watch(Exchange& exchange) const {
  const Result<bool> known = co_await is_known(exchange);
  if (!known) {
    co_return co_await exchange.finish(Failure(known.error()));
  }

  const std::stop_token client_gone = exchange.stop_source().get_token();
  if (!stopping_.stop_requested()) {
    co_await exchange.write(
        reply_with(*known ? ServingStatus::kServing : ServingStatus::kServiceUnknown));
    const EitherStop either(client_gone, stopping_);
    co_await until_stopped(either.token());
  }

  // The stream stays open, or the client would open another at once.
  co_await exchange.write(reply_with(ServingStatus::kNotServing));
  co_await until_stopped(client_gone);
  co_await exchange.finish(nullptr);
}

}  // namespace levee::api::rpc
