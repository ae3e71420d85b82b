#pragma once

#include "api/dispatcher.h"
#include "levee/v1/erasure.pb.h"
#include "messages/service.h"

namespace levee::api {

// The operations of the service Retention. A change of a rule goes to the owner of kPolicyChannel.
class RetentionHandlers {
 public:
  RetentionHandlers(Dispatcher& dispatcher, messages::Service& messages, Clock& clock);

 private:
  Task<Result<Reply>> set(const v1::SetRetentionRequest& request, const Call& call);
  Task<Result<v1::SetRetentionResponse>> dry_run(const v1::SetRetentionRequest& request,
                                                 const messages::SetRetention& change);
  Task<Result<v1::GetRetentionResponse>> get(const v1::GetRetentionRequest& request,
                                             const Call& call);

  Dispatcher& dispatcher_;
  messages::Service& messages_;
  Clock& clock_;
};

}  // namespace levee::api
