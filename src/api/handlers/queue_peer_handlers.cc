#include "api/handlers/queue_peer_handlers.h"

namespace levee::api {

QueuePeerHandlers::QueuePeerHandlers(Dispatcher& dispatcher, queue::Service& service)
    : service_(service) {
  dispatcher.add(*this, &QueuePeerHandlers::answer);
}

Task<Result<v1::CallPeerResponse>> QueuePeerHandlers::answer(const v1::CallPeerRequest& request,
                                                             const Call& call) {
  std::string reply = LEVEE_CO_TRY(co_await service_.answer_peer(request.request(), call.stop));

  v1::CallPeerResponse response;
  response.set_reply(std::move(reply));
  co_return response;
}

}  // namespace levee::api
