#pragma once

#include "api/dispatcher.h"
#include "levee/v1/messages.pb.h"
#include "messages/service.h"

namespace levee::api {

// The operations of messages.proto that span channels. A batch is checked whole, and then each
// channel's part is written or forwarded side by side, and succeeds or fails by itself.
class MessageBatches {
 public:
  MessageBatches(Dispatcher& dispatcher, messages::Service& service);

 private:
  Task<Result<v1::SendMessagesResponse>> send(const v1::SendMessagesRequest& request,
                                              const Call& call);
  Task<Result<v1::ImportMessagesResponse>> import(const v1::ImportMessagesRequest& request,
                                                  const Call& call);

  Dispatcher& dispatcher_;
  messages::Service& service_;
};

}  // namespace levee::api
