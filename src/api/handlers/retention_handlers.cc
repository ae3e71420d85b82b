#include "api/handlers/retention_handlers.h"

#include "cluster/forwarder.h"
#include "erasure/dry_run.h"
#include "wire/retention_types.h"

namespace levee::api {

RetentionHandlers::RetentionHandlers(Dispatcher& dispatcher, messages::Service& messages,
                                     Clock& clock)
    : dispatcher_(dispatcher), messages_(messages), clock_(clock) {
  dispatcher.add(*this, &RetentionHandlers::set);
  dispatcher.add(*this, &RetentionHandlers::get);
}

Task<Result<Reply>> RetentionHandlers::set(const v1::SetRetentionRequest& request,
                                           const Call& call) {
  const messages::SetRetention change = LEVEE_CO_TRY(wire::to_change(request));
  if (request.dry_run()) {
    co_return encode(LEVEE_CO_TRY(co_await dry_run(request, change)), call.encoding);
  }

  if (cluster::Forwarder* const forwarder = dispatcher_.forwarder()) {
    const cluster::Forwarder::Request forwarded{.channel = messages::kPolicyChannel,
                                                .message = request,
                                                .wants_json = call.encoding == Encoding::kJson,
                                                .was_forwarded = call.is_forwarded};
    if (cluster::Forwarder::Answer answer = co_await forwarder->forward(forwarded)) {
      co_return std::move(*answer);
    }
  }

  LEVEE_CO_TRY(co_await messages_.set_retention(change));
  co_return encode(wire::to_proto(change), call.encoding);
}

Task<Result<v1::SetRetentionResponse>> RetentionHandlers::dry_run(
    const v1::SetRetentionRequest& request, const messages::SetRetention& change) {
  v1::DryRunState state = LEVEE_CO_TRY(wire::to_dry_run_state(request));
  erasure::DryRun count(messages_, change, clock_.now(), std::move(state));
  const bool is_complete = LEVEE_CO_TRY(co_await count.advance());

  v1::SetRetentionResponse response = wire::to_proto(change);
  *response.mutable_would_delete() = count.state().found();
  if (!is_complete) {
    response.set_cursor(wire::to_cursor(count.state()));
  }
  co_return response;
}

Task<Result<v1::GetRetentionResponse>> RetentionHandlers::get(
    const v1::GetRetentionRequest& request, const Call& /*call*/) {
  const messages::PoliciesPtr policies = LEVEE_CO_TRY(co_await messages_.policies());
  co_return wire::describe_rules(request, *policies);
}

}  // namespace levee::api
