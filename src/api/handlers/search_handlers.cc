#include "api/handlers/search_handlers.h"

#include "wire/message_requests.h"
#include "wire/search_types.h"

namespace levee::api {

SearchHandlers::SearchHandlers(Dispatcher& dispatcher, Parts parts) : parts_(std::move(parts)) {
  dispatcher.add(*this, &SearchHandlers::search);
  dispatcher.add(*this, &SearchHandlers::cover);
  dispatcher.add(*this, &SearchHandlers::erase);
}

// The request carries its own confinement. An end user's names either channels, whose memberships
// the dispatcher has checked, or that user.
Task<Result<Reply>> SearchHandlers::search(const v1::SearchMessagesRequest& request,
                                           const Call& call) {
  const search::Request checked = LEVEE_CO_TRY(wire::to_search(request, parts_.clock.now()));
  LEVEE_CO_TRY(parts_.claim_index());
  const search::Results results = LEVEE_CO_TRY(co_await parts_.service.search(checked));

  const auto encoder =
      call.encoding == Encoding::kJson ? wire::results_as_json : wire::results_as_protobuf;
  const auto encode_results = [&] { return std::make_shared<const std::string>(encoder(results)); };
  co_return co_await offload(wire::results_bytes(results), encode_results);
}

Task<Result<v1::CoverAccountResponse>> SearchHandlers::cover(const v1::CoverAccountRequest& request,
                                                             const Call& /*call*/) {
  LEVEE_CO_TRY(wire::check_channel_account(request.account()));
  co_await continue_as(Tenant::of_account(request.account()).id());
  co_return co_await parts_.indexer.cover_here(request.account());
}

Task<Result<v1::ErasureStep>> SearchHandlers::erase(const v1::EraseFromIndexRequest& request,
                                                    const Call& /*call*/) {
  if (!request.has_erasure_id()) {
    co_return invalid("erasure_id is required");
  }

  const messages::PoliciesPtr policies = LEVEE_CO_TRY(co_await parts_.messages.policies());
  const messages::Erasure* const erasure =
      policies->find_erasure(messages::Version{request.erasure_id()});
  if (erasure == nullptr) {
    co_return fail(Code::kNotFound, "this node knows of no erasure {}", request.erasure_id());
  }

  v1::ErasureStep step;
  step.set_is_last(LEVEE_CO_TRY(co_await parts_.indexer.erase_here(*erasure)));
  co_return step;
}

}  // namespace levee::api
