#include "api/grpc/operation_call.h"

#include "api/grpc/counted_exchange.h"
#include "cluster/forwarder.h"
#include "wire/protobuf_reader.h"

namespace levee::api::rpc {
namespace {

class OperationCall {
 public:
  OperationCall(const CallContext& context, const Operation& operation, Exchange& exchange)
      : context_(context),
        operation_(operation),
        exchange_(exchange),
        counted_(exchange, context.limits.transfers(), context.connections),
        forwarded_(exchange.metadata(cluster::kForwardedKey)) {}

  Task<> serve() {
    Result<Reply> reply = co_await answer();
    const bool only_read = operation_.options.scope() == v1::SCOPE_READ;
    co_await counted_.finish(std::move(reply), /*may_refuse=*/only_read);
  }

 private:
  // A stream has written its replies, and gives null.
  Task<Result<Reply>> answer() {
    const std::unique_ptr<wire::Proto> request = operation_.new_request();
    const Result<Limits::Ticket> ticket = co_await receive(*request);
    counted_.release_request();
    if (!ticket) {
      context_.dispatcher.count_failure(operation_, ticket.error());
      co_return Failure(ticket.error());
    }

    Call call{.stop = exchange_.stop_source().get_token(), .is_forwarded = !forwarded_.empty()};
    if (forwarded_ == cluster::kForwardedForJson && operation_.handler) {
      call.encoding = Encoding::kJson;
    }
    const std::stop_callback on_stopping(
        operation_.options.waits() ? context_.stopping : std::stop_token(),
        [this] { exchange_.stop_source().request_stop(); });

    if (operation_.handler) {
      co_return co_await context_.dispatcher.call(operation_, *request, call);
    }
    LEVEE_CO_TRY(co_await context_.dispatcher.stream(operation_, *request, call, counted_));
    co_return nullptr;
  }

  Task<Result<Limits::Ticket>> receive(wire::Proto& request) {
    // Only a peer has a reason to call a request forwarded.
    LEVEE_CO_TRY(
        context_.gate.admit({.authorization = exchange_.metadata("authorization"),
                             .origin = exchange_.metadata("origin")},
                            forwarded_.empty() ? operation_.options.scope() : v1::SCOPE_ADMIN));

    const grpc::Slice bytes = LEVEE_CO_TRY(co_await counted_.read());
    LEVEE_CO_TRY(wire::read_protobuf(text_of(bytes), request));
    co_return context_.limits.admit(operation_, request, bytes.size());
  }

  const CallContext& context_;
  const Operation& operation_;
  Exchange& exchange_;
  CountedExchange counted_;
  const std::string_view forwarded_;
};

}  // namespace

Task<> serve_operation(const CallContext& context, const Operation& operation, Exchange& exchange) {
  OperationCall call(context, operation, exchange);
  co_await call.serve();
}

}  // namespace levee::api::rpc
