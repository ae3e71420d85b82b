#pragma once

#include "api/dispatcher.h"
#include "levee/v1/chat.pb.h"
#include "messages/cursor_check.h"
#include "messages/service.h"

namespace levee::api {

// The operations of chat.proto.
class ChatHandlers {
 public:
  ChatHandlers(Dispatcher& dispatcher, messages::Service& service, const Clock& clock);

 private:
  // For the writes whose reply is empty.
  template <class Request, class Response>
  Task<Result<Response>> write(const Request& request, const Call& call);

  // For the writes whose reply is the member.
  template <class Request>
  Task<Result<v1::ChannelMember>> write_member(const Request& request, const Call& call);

  Task<Result<Reply>> list_replies(const v1::ListRepliesRequest& request, const Call& call);
  Task<Result<v1::ListReactorsResponse>> list_reactors(const v1::ListReactorsRequest& request,
                                                       const Call& call);
  Task<Result<v1::ListUserReactionsResponse>> list_user_reactions(
      const v1::ListUserReactionsRequest& request, const Call& call);
  Task<Result<v1::ListPinsResponse>> list_pins(const v1::ListPinsRequest& request,
                                               const Call& call);
  Task<Result<v1::Channel>> get_channel(const v1::GetChannelRequest& request, const Call& call);
  Task<Result<v1::Channel>> update_channel(const v1::UpdateChannelRequest& request,
                                           const Call& call);
  Task<Result<v1::CheckMemberResponse>> check_member(const v1::CheckMemberRequest& request,
                                                     const Call& call);
  Task<Result<v1::ListMembersResponse>> list_members(const v1::ListMembersRequest& request,
                                                     const Call& call);
  Task<Result<Reply>> list_user_channels(const v1::ListUserChannelsRequest& request,
                                         const Call& call);
  Task<Result<v1::ImportChatResponse>> import(const v1::ImportChatRequest& request,
                                              const Call& call);

  messages::Service& service_;
  const messages::CursorCheck cursors_;
};

}  // namespace levee::api
