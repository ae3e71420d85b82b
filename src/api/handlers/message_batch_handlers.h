#pragma once

#include "api/dispatcher.h"
#include "levee/v1/messages.pb.h"
#include "messages/service.h"

namespace levee::api {

// The operations of messages.proto that span channels. A batch is validated as a whole. Then the
// channels' parts are written or forwarded concurrently, and each succeeds or fails by itself.
class MessageBatchHandlers {
 public:
  MessageBatchHandlers(Dispatcher& dispatcher, messages::Service& service);

 private:
  Task<Result<v1::SendMessagesResponse>> send(const v1::SendMessagesRequest& request,
                                              const Call& call);
  Task<Result<v1::ImportMessagesResponse>> import(const v1::ImportMessagesRequest& request,
                                                  const Call& call);

  Dispatcher& dispatcher_;
  messages::Service& service_;
};

}  // namespace levee::api
