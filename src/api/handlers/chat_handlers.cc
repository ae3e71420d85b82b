#include "api/handlers/chat_handlers.h"

#include "api/handlers/serve_page.h"
#include "base/offload.h"
#include "base/text.h"
#include "wire/chat_replies.h"
#include "wire/chat_requests.h"

namespace levee::api {

ChatHandlers::ChatHandlers(Dispatcher& dispatcher, messages::Service& service, const Clock& clock)
    : service_(service), cursors_(service, clock) {
  dispatcher.add(*this, &ChatHandlers::list_replies);
  dispatcher.count_as_page_reads();

  dispatcher.add(*this, &ChatHandlers::write<v1::AddReactionRequest, v1::AddReactionResponse>);
  dispatcher.add(*this,
                 &ChatHandlers::write<v1::RemoveReactionRequest, v1::RemoveReactionResponse>);
  dispatcher.add(*this, &ChatHandlers::list_reactors);
  dispatcher.add(*this, &ChatHandlers::list_user_reactions);

  dispatcher.add(*this, &ChatHandlers::write<v1::PinMessageRequest, v1::PinMessageResponse>);
  dispatcher.add(*this, &ChatHandlers::write<v1::UnpinMessageRequest, v1::UnpinMessageResponse>);
  dispatcher.add(*this, &ChatHandlers::list_pins);

  dispatcher.add(*this, &ChatHandlers::get_channel);
  dispatcher.add(*this, &ChatHandlers::update_channel);

  dispatcher.add(*this, &ChatHandlers::write_member<v1::AddMemberRequest>);
  dispatcher.add(*this, &ChatHandlers::write<v1::RemoveMemberRequest, v1::RemoveMemberResponse>);
  dispatcher.add(*this, &ChatHandlers::check_member);
  dispatcher.add(*this, &ChatHandlers::list_members);
  dispatcher.add(*this, &ChatHandlers::write_member<v1::MarkReadRequest>);
  dispatcher.add(*this, &ChatHandlers::list_user_channels);

  dispatcher.add(*this, &ChatHandlers::import);
}

template <class Request, class Response>
Task<Result<Response>> ChatHandlers::write(const Request& request, const Call& /*call*/) {
  messages::Write change = LEVEE_CO_TRY(wire::to_write(request));
  LEVEE_CO_TRY(co_await service_.write(request.channel_id(), std::move(change)));
  co_return Response();
}

template <class Request>
Task<Result<v1::ChannelMember>> ChatHandlers::write_member(const Request& request,
                                                           const Call& /*call*/) {
  messages::Write change = LEVEE_CO_TRY(wire::to_write(request));
  if constexpr (std::is_same_v<Request, v1::MarkReadRequest>) {
    const std::string id = std::to_string(request.id());
    LEVEE_CO_TRY(co_await cursors_.for_read(request.channel_id(), "id", id));
  }

  const messages::Message marker =
      LEVEE_CO_TRY(co_await service_.write(request.channel_id(), std::move(change)));
  co_return wire::to_proto(messages::Member{.user = request.user(), .read_id = marker.id});
}

Task<Result<Reply>> ChatHandlers::list_replies(const v1::ListRepliesRequest& request,
                                               const Call& call) {
  return serve_page(service_, cursors_, request, call);
}

Task<Result<v1::ListReactorsResponse>> ChatHandlers::list_reactors(
    const v1::ListReactorsRequest& request, const Call& /*call*/) {
  messages::ListQuery query = LEVEE_CO_TRY(wire::to_list_query(request));
  const messages::MessageId id{request.id()};
  auto users = LEVEE_CO_TRY(
      co_await service_.reactors(request.channel_id(), id, request.emoji(), std::move(query)));
  co_return wire::to_reactors_reply(std::move(users));
}

Task<Result<v1::ListUserReactionsResponse>> ChatHandlers::list_user_reactions(
    const v1::ListUserReactionsRequest& request, const Call& /*call*/) {
  const std::vector<messages::MessageId> ids = LEVEE_CO_TRY(wire::to_message_ids(request));
  auto reactions =
      LEVEE_CO_TRY(co_await service_.reactions_of(request.channel_id(), request.user(), ids));
  co_return wire::to_reactions_reply(std::move(reactions));
}

Task<Result<v1::ListPinsResponse>> ChatHandlers::list_pins(const v1::ListPinsRequest& request,
                                                           const Call& /*call*/) {
  messages::ListQuery query = LEVEE_CO_TRY(wire::to_list_query(request));
  auto pins = LEVEE_CO_TRY(co_await service_.pins(request.channel_id(), std::move(query)));
  co_return wire::to_pins_reply(request.channel_id(), std::move(pins));
}

Task<Result<v1::Channel>> ChatHandlers::get_channel(const v1::GetChannelRequest& request,
                                                    const Call& /*call*/) {
  auto info = LEVEE_CO_TRY(co_await service_.channel_info(request.channel_id()));
  co_return wire::to_proto(request.channel_id(), std::move(info));
}

Task<Result<v1::Channel>> ChatHandlers::update_channel(const v1::UpdateChannelRequest& request,
                                                       const Call& /*call*/) {
  messages::SetMetadata change = LEVEE_CO_TRY(wire::to_write(request));
  messages::ChannelInfo info{.metadata = change.metadata};
  LEVEE_CO_TRY(co_await service_.write(request.channel_id(), std::move(change)));
  co_return wire::to_proto(request.channel_id(), std::move(info));
}

Task<Result<v1::CheckMemberResponse>> ChatHandlers::check_member(
    const v1::CheckMemberRequest& request, const Call& /*call*/) {
  LEVEE_CO_TRY(check_name("user", request.user()));

  v1::CheckMemberResponse response;
  response.set_is_member(
      LEVEE_CO_TRY(co_await service_.is_member(request.channel_id(), request.user())));
  co_return response;
}

Task<Result<v1::ListMembersResponse>> ChatHandlers::list_members(
    const v1::ListMembersRequest& request, const Call& /*call*/) {
  messages::ListQuery query = LEVEE_CO_TRY(wire::to_list_query(request));
  auto members = LEVEE_CO_TRY(co_await service_.members(request.channel_id(), std::move(query)));
  co_return wire::to_members_reply(std::move(members));
}

Task<Result<Reply>> ChatHandlers::list_user_channels(const v1::ListUserChannelsRequest& request,
                                                     const Call& call) {
  messages::ListQuery query = LEVEE_CO_TRY(wire::to_list_query(request));
  const wire::Sidebar sidebar = LEVEE_CO_TRY(
      co_await service_.user_channels(request.user(), request.account(), std::move(query)));

  const auto encoder =
      call.encoding == Encoding::kJson ? wire::sidebar_as_json : wire::sidebar_as_protobuf;
  const auto encode_sidebar = [&] { return std::make_shared<const std::string>(encoder(sidebar)); };
  co_return co_await offload(wire::sidebar_bytes(sidebar), encode_sidebar);
}

Task<Result<v1::ImportChatResponse>> ChatHandlers::import(const v1::ImportChatRequest& request,
                                                          const Call& call) {
  const auto convert = [&] { return wire::to_chat_import(request); };
  wire::ChatImport batch = LEVEE_CO_TRY(co_await offload(call.request_bytes, convert));
  const std::vector<messages::WriteResult> results =
      LEVEE_CO_TRY(co_await service_.write(request.channel_id(), std::move(batch.writes)));

  v1::ImportChatResponse response;
  while (response.records_size() < request.records_size()) {
    response.add_records();
  }

  // A record of several writes gets the first of their errors.
  for (std::size_t index = 0; index < results.size(); ++index) {
    v1::ImportChatResponse::Entry& entry = *response.mutable_records(batch.record_indexes[index]);
    if (!results[index] && !entry.has_error()) {
      wire::set_error(*entry.mutable_error(), results[index].error());
    }
  }
  co_return response;
}

}  // namespace levee::api
