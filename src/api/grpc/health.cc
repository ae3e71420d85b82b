#include "api/grpc/health.h"

#include <google/protobuf/wrappers.pb.h>

#include "base/either_stop.h"

namespace levee::api::rpc {
namespace {

// The protocol's two messages have one field each, and so are encoded as these are.
using HealthRequest = google::protobuf::StringValue;
using HealthResponse = google::protobuf::Int32Value;

// On average. One connection may have more, while there is room.
constexpr std::size_t kWatchesPerConnection = 2;

enum class ServingStatus { kServing = 1, kNotServing = 2, kServiceUnknown = 3 };

Reply reply_with(ServingStatus status) {
  HealthResponse response;
  response.set_value(std::to_underlying(status));
  return encode(response, Encoding::kProtobuf);
}

}  // namespace

Health::Health(std::set<std::string> names, Limits& limits, Connections& connections,
               std::stop_token stopping)
    : names_(std::move(names)),
      limits_(limits),
      connections_(connections),
      stopping_(std::move(stopping)),
      watches_(kWatchesPerConnection * limits.max_connections(), /*small=*/1) {
  service_.add(
      {.path = "/grpc.health.v1.Health/Check", .serve = std::bind_front(&Health::check, this)});
  service_.add({.path = "/grpc.health.v1.Health/Watch",
                .may_wait = true,
                .serve = std::bind_front(&Health::watch, this)});
}

// An empty name stands for the whole server.
Task<Result<bool>> Health::is_known(CountedExchange& counted) const {
  const grpc::Slice bytes = LEVEE_CO_TRY(co_await counted.read());

  HealthRequest request;
  if (!request.ParseFromArray(bytes.begin(), static_cast<int>(bytes.size()))) {
    co_return invalid("the request is not a HealthCheckRequest");
  }
  co_return request.value().empty() || names_.contains(request.value());
}

Task<> Health::check(Exchange& exchange) const {
  CountedExchange counted(exchange, limits_.transfers(), connections_);
  const Result<bool> known = co_await is_known(counted);

  Result<Reply> reply =
      reply_with(stopping_.stop_requested() ? ServingStatus::kNotServing : ServingStatus::kServing);
  if (!known) {
    reply = Failure(known.error());
  } else if (!*known) {
    reply = fail(Code::kNotFound, "there is no such service");
  }
  co_await counted.finish(std::move(reply), /*may_refuse=*/false);
}

Task<> Health::watch(Exchange& exchange) {
  CountedExchange counted(exchange, limits_.transfers(), connections_);
  const Result<bool> known = co_await is_known(counted);
  if (!known) {
    co_return co_await counted.finish(Failure(known.error()), /*may_refuse=*/false);
  }

  const std::optional<Shares::Share> share = watches_.take(exchange.peer(), 1);
  if (!share) {
    co_return co_await counted.finish(
        fail(Code::kResourceExhausted, "the server has no room for more watches of its health"),
        /*may_refuse=*/false);
  }
  counted.release_request();
  counted.release_connection();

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
