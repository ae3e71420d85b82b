#include "api/grpc/operation_call.h"

#include "api/access/confinement.h"
#include "api/grpc/metered_call.h"
#include "base/offload.h"
#include "cluster/forwarder.h"
#include "wire/protobuf_reader.h"

namespace levee::api::rpc {
namespace {

class OperationCall {
 public:
  OperationCall(const CallContext& context, const Operation& operation, ServerCall& server_call)
      : context_(context),
        operation_(operation),
        server_call_(server_call),
        metered_(server_call, context.admission.transfers(), context.connections),
        forwarded_(server_call.metadata(cluster::kForwardedKey)) {}

  Task<> serve() {
    std::unique_ptr<wire::Proto> request = operation_.new_request();
    Result<Reply> reply = co_await answer(*request);
    discard(request_bytes_, std::move(request));

    const bool only_read = operation_.options.scope() == v1::SCOPE_READ;
    co_await metered_.finish(std::move(reply), /*may_refuse=*/only_read);
  }

 private:
  // Returns null for a stream, which has already written its replies.
  Task<Result<Reply>> answer(wire::Proto& request) {
    const Result<AdmissionControl::Permit> permit = co_await receive(request);
    metered_.release_request();
    if (!permit) {
      context_.dispatcher.count_failure(operation_, permit.error());
      co_return Failure(permit.error());
    }

    Call call{.stop = server_call_.stop_source().get_token(),
              .is_forwarded = !forwarded_.empty(),
              .request_bytes = request_bytes_,
              .principal = std::move(caller_.principal)};
    if (forwarded_ == cluster::kForwardedForJson && operation_.handler) {
      call.encoding = Encoding::kJson;
    }
    const std::stop_callback on_stopping(
        operation_.options.waits() ? context_.stopping : std::stop_token(),
        [this] { server_call_.stop_source().request_stop(); });

    if (operation_.handler) {
      co_return co_await context_.admission.call(*permit, operation_, request, call);
    }
    co_await continue_as(permit->tenant);
    LEVEE_CO_TRY(co_await context_.dispatcher.stream(operation_, request, call, metered_));
    co_return nullptr;
  }

  Task<Result<AdmissionControl::Permit>> receive(wire::Proto& request) {
    const CallerHeaders headers{.authorization = server_call_.metadata("authorization"),
                                .origin = server_call_.metadata("origin")};

    // Only another node has a reason to mark a request as forwarded, so that needs the admin scope.
    caller_ = LEVEE_CO_TRY(context_.authorizer.authorize(
        headers, forwarded_.empty() ? operation_.options.scope() : v1::SCOPE_ADMIN));
    if (!forwarded_.empty()) {
      LEVEE_CO_TRY(check_unconfined(caller_.principal, "forwarding"));
    }

    grpc::Slice bytes = LEVEE_CO_TRY(co_await metered_.read());
    request_bytes_ = bytes.size();

    // gRPC has one limit for all methods, so it enforces only the higher one of a peer's call.
    if (bytes.size() > wire::kMaxRequestBytes && !operation_.is_peer_call) {
      co_return fail(Code::kResourceExhausted, "the request is over {} MiB",
                     wire::kMaxRequestBytes >> 20);
    }

    const auto decode = [&]() -> Result<> {
      LEVEE_TRY(wire::read_protobuf(text_of(bytes), request));
      return authorize_contents(caller_, operation_, request);
    };
    LEVEE_CO_TRY(co_await offload(request_bytes_, decode));
    discard(request_bytes_, std::move(bytes));

    co_return context_.admission.admit(operation_, request, {.bytes = request_bytes_},
                                       caller_.principal);
  }

  const CallContext& context_;
  const Operation& operation_;
  ServerCall& server_call_;
  MeteredCall metered_;
  const std::string_view forwarded_;
  Caller caller_;
  std::size_t request_bytes_ = 0;
};

}  // namespace

Task<> serve_operation(const CallContext& context, const Operation& operation,
                       ServerCall& server_call) {
  OperationCall call(context, operation, server_call);
  co_await call.serve();
}

}  // namespace levee::api::rpc
