#pragma once

#include "api/dispatcher.h"
#include "levee/v1/messages.pb.h"
#include "messages/cursor_check.h"
#include "messages/service.h"

namespace levee::api {

// The operations of messages.proto that are about one channel, except for its change feed, and the
// list of channels.
class MessageHandlers {
 public:
  MessageHandlers(Dispatcher& dispatcher, messages::Service& service, const Clock& clock);

 private:
  Task<Result<Reply>> send(const v1::SendMessageRequest& request, const Call& call);
  Task<Result<Reply>> list(const v1::ListMessagesRequest& request, const Call& call);
  Task<Result<v1::Message>> get(const v1::GetMessageRequest& request, const Call& call);
  Task<Result<v1::Message>> edit(const v1::EditMessageRequest& request, const Call& call);
  Task<Result<v1::DeleteMessageResponse>> remove(const v1::DeleteMessageRequest& request,
                                                 const Call& call);
  Task<Result<v1::BulkDeleteMessagesResponse>> bulk_delete(
      const v1::BulkDeleteMessagesRequest& request, const Call& call);
  Task<Result<v1::PurgeMessagesResponse>> purge(const v1::PurgeMessagesRequest& request,
                                                const Call& call);
  Task<Result<v1::ListChannelsResponse>> list_channels(const v1::ListChannelsRequest& request,
                                                       const Call& call);
  Task<Result<v1::ExportMessagesResponse>> export_messages(const v1::ExportMessagesRequest& request,
                                                           const Call& call);

  messages::Service& service_;
  const messages::CursorCheck cursors_;
};

}  // namespace levee::api
