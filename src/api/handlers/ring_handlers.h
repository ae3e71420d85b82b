#pragma once

#include "api/dispatcher.h"
#include "cluster/membership.h"
#include "levee/v1/ring.pb.h"

namespace levee::api {

// The operations of ring.proto.
class RingHandlers {
 public:
  RingHandlers(Dispatcher& dispatcher, cluster::Membership& membership);

 private:
  Task<Result<v1::GetRingResponse>> get(const v1::GetRingRequest& request, const Call& call);
  Task<Result<v1::GetRingResponse>> take_queue(const v1::TakeQueueRequest& request,
                                               const Call& call);
  Task<Result<v1::GreetResponse>> greet(const v1::GreetRequest& request, const Call& call);

  cluster::Membership& membership_;
};

}  // namespace levee::api
