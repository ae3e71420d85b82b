#include "api/grpc/health_service.h"

#include <grpc/health/v1/health.pb.h>

#include "base/either_stop.h"

namespace levee::api::rpc {
namespace {

using HealthRequest = grpc::health::v1::HealthCheckRequest;
using HealthResponse = grpc::health::v1::HealthCheckResponse;

// This is an average. One connection may have more while the quota allows.
constexpr std::size_t kWatchesPerConnection = 2;

Reply reply_with(HealthResponse::ServingStatus status) {
  HealthResponse response;
  response.set_status(status);
  return encode(response, Encoding::kProtobuf);
}

}  // namespace

HealthService::HealthService(std::set<std::string> names, AdmissionControl& admission,
                             ConnectionTracker& connections, std::stop_token stopping)
    : names_(std::move(names)),
      admission_(admission),
      connections_(connections),
      stopping_(std::move(stopping)),
      watches_(kWatchesPerConnection * admission.max_connections(), /*small=*/1) {
  service_.add({.path = "/grpc.health.v1.Health/Check",
                .serve = std::bind_front(&HealthService::check, this)});
  service_.add({.path = "/grpc.health.v1.Health/Watch",
                .may_wait = true,
                .serve = std::bind_front(&HealthService::watch, this)});
}

// An empty name stands for the whole server.
Task<Result<bool>> HealthService::is_known(MeteredCall& metered) const {
  const grpc::Slice bytes = LEVEE_CO_TRY(co_await metered.read());

  HealthRequest request;
  if (!request.ParseFromArray(bytes.begin(), static_cast<int>(bytes.size()))) {
    co_return invalid("the request is not a HealthCheckRequest");
  }
  co_return request.service().empty() || names_.contains(request.service());
}

Task<> HealthService::check(ServerCall& server_call) const {
  MeteredCall metered(server_call, admission_.transfers(), connections_);
  const Result<bool> known = co_await is_known(metered);

  Result<Reply> reply = reply_with(stopping_.stop_requested() ? HealthResponse::NOT_SERVING
                                                              : HealthResponse::SERVING);
  if (!known) {
    reply = Failure(known.error());
  } else if (!*known) {
    reply = fail(Code::kNotFound, "there is no such service");
  }
  co_await metered.finish(std::move(reply), /*may_refuse=*/false);
}

Task<> HealthService::watch(ServerCall& server_call) {
  MeteredCall metered(server_call, admission_.transfers(), connections_);
  const Result<bool> known = co_await is_known(metered);
  if (!known) {
    co_return co_await metered.finish(Failure(known.error()), /*may_refuse=*/false);
  }

  const std::optional<TenantQuota::Reservation> reservation =
      watches_.reserve(server_call.peer(), 1);
  if (!reservation) {
    co_return co_await metered.finish(
        fail(Code::kResourceExhausted, "the server has no room for more watches of its health"),
        /*may_refuse=*/false);
  }
  metered.release_request();
  metered.release_connection();

  const std::stop_token client_gone = server_call.stop_source().get_token();
  if (!stopping_.stop_requested()) {
    co_await server_call.write(
        reply_with(*known ? HealthResponse::SERVING : HealthResponse::SERVICE_UNKNOWN));
    const EitherStop either(client_gone, stopping_);
    co_await until_stopped(either.token());
  }

  // The stream stays open, or the client would open another at once.
  co_await server_call.write(reply_with(HealthResponse::NOT_SERVING));
  co_await until_stopped(client_gone);
  co_await server_call.finish(nullptr);
}

}  // namespace levee::api::rpc
