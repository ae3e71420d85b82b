#pragma once

#include "api/dispatcher.h"
#include "levee/v1/shards.pb.h"
#include "queue/service.h"

namespace levee::api {

// The operation of the service QueuePeers, in shards.proto. It records no activity, because the
// server that the client asked has done so.
class QueuePeerHandlers {
 public:
  QueuePeerHandlers(Dispatcher& dispatcher, queue::Service& service);

 private:
  Task<Result<v1::CallPeerResponse>> answer(const v1::CallPeerRequest& request, const Call& call);

  queue::Service& service_;
};

}  // namespace levee::api
