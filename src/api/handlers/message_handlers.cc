#include "api/handlers/message_handlers.h"

#include "api/handlers/serve_page.h"
#include "base/offload.h"
#include "wire/message_replies.h"
#include "wire/message_requests.h"
#include "wire/names.h"

namespace levee::api {

using messages::Cursor;
using messages::MessageId;

namespace {

constexpr std::size_t kDefaultChannelLimit = 100;
constexpr std::size_t kMaxChannelLimit = 1000;
constexpr std::size_t kMaxExportLimit = 10'000;

Reply to_reply(std::string_view channel, messages::Message message, Encoding encoding) {
  if (encoding == Encoding::kJson) {
    return std::make_shared<const std::string>(wire::message_as_json(channel, message));
  }
  return encode(wire::to_proto(channel, std::move(message)), encoding);
}

}  // namespace

MessageHandlers::MessageHandlers(Dispatcher& dispatcher, messages::Service& service,
                                 const Clock& clock)
    : service_(service), cursors_(service, clock) {
  dispatcher.add(*this, &MessageHandlers::send);
  dispatcher.add(*this, &MessageHandlers::list);
  dispatcher.count_as_page_reads();
  dispatcher.add(*this, &MessageHandlers::get);
  dispatcher.add(*this, &MessageHandlers::edit);
  dispatcher.add(*this, &MessageHandlers::remove);
  dispatcher.add(*this, &MessageHandlers::bulk_delete);
  dispatcher.add(*this, &MessageHandlers::purge);
  dispatcher.add(*this, &MessageHandlers::list_channels);
  dispatcher.add(*this, &MessageHandlers::export_messages);
}

Task<Result<Reply>> MessageHandlers::send(const v1::SendMessageRequest& request, const Call& call) {
  const auto convert = [&] { return wire::to_send(request); };
  messages::Send send = LEVEE_CO_TRY(call.request_bytes <= kMaxBytesOnLoop
                                         ? convert()
                                         : co_await offload(call.request_bytes, convert));
  auto sent = LEVEE_CO_TRY(co_await service_.write(request.channel_id(), std::move(send)));

  const std::size_t bytes = sent.size_bytes();
  const auto reply = [&] { return to_reply(request.channel_id(), std::move(sent), call.encoding); };
  co_return bytes <= kMaxBytesOnLoop ? reply() : co_await offload(bytes, reply);
}

Task<Result<Reply>> MessageHandlers::list(const v1::ListMessagesRequest& request,
                                          const Call& call) {
  return serve_page(service_, cursors_, request, call);
}

Task<Result<v1::Message>> MessageHandlers::get(const v1::GetMessageRequest& request,
                                               const Call& /*call*/) {
  auto found = LEVEE_CO_TRY(co_await service_.get(request.channel_id(), MessageId{request.id()}));
  co_return wire::to_proto(request.channel_id(), std::move(found));
}

Task<Result<v1::Message>> MessageHandlers::edit(const v1::EditMessageRequest& request,
                                                const Call& call) {
  const auto convert = [&] { return wire::to_edit(request); };
  messages::Edit edit = LEVEE_CO_TRY(co_await offload(call.request_bytes, convert));
  auto edited = LEVEE_CO_TRY(co_await service_.write(request.channel_id(), std::move(edit)));
  co_return wire::to_proto(request.channel_id(), std::move(edited));
}

Task<Result<v1::DeleteMessageResponse>> MessageHandlers::remove(
    const v1::DeleteMessageRequest& request, const Call& /*call*/) {
  messages::Delete deletion = LEVEE_CO_TRY(wire::to_delete(request));
  LEVEE_CO_TRY(co_await service_.write(request.channel_id(), std::move(deletion)));
  co_return v1::DeleteMessageResponse();
}

Task<Result<v1::BulkDeleteMessagesResponse>> MessageHandlers::bulk_delete(
    const v1::BulkDeleteMessagesRequest& request, const Call& call) {
  const auto convert = [&] { return wire::to_delete(request); };
  messages::Delete deletion = LEVEE_CO_TRY(co_await offload(call.request_bytes, convert));
  LEVEE_CO_TRY(co_await service_.write(request.channel_id(), std::move(deletion)));
  co_return v1::BulkDeleteMessagesResponse();
}

Task<Result<v1::PurgeMessagesResponse>> MessageHandlers::purge(
    const v1::PurgeMessagesRequest& request, const Call& /*call*/) {
  const Cursor cursor = LEVEE_CO_TRY(Cursor::parse("before", request.before()));
  LEVEE_CO_TRY(co_await cursors_.for_purge(request.channel_id(), "before", request.before()));

  // A purge is stored, so it would create the channel.
  if (wire::is_dot_segment(request.channel_id())) {
    const auto info = LEVEE_CO_TRY(co_await service_.channel_info(request.channel_id()));
    if (!info.last_message) {
      LEVEE_CO_TRY(wire::refuse_dot_segment("channel_id", request.channel_id()));
    }
  }

  const messages::Purge purge{cursor.before()};
  const MessageId before = LEVEE_CO_TRY(co_await service_.write(request.channel_id(), purge)).id;

  v1::PurgeMessagesResponse response;
  response.set_before(number(before));
  wire::set_time(*response.mutable_timestamp(), time_of(before));
  co_return response;
}

Task<Result<v1::ListChannelsResponse>> MessageHandlers::list_channels(
    const v1::ListChannelsRequest& request, const Call& /*call*/) {
  const auto limit = LEVEE_CO_TRY(wire::to_limit(request, kDefaultChannelLimit, kMaxChannelLimit));
  if (!request.cursor().empty()) {
    LEVEE_CO_TRY(check_name("cursor", request.cursor()));
  }

  std::vector<std::string> names;
  if (request.has_account()) {
    LEVEE_CO_TRY(wire::check_channel_account(request.account()));
    names = LEVEE_CO_TRY(
        co_await service_.account_channels(request.account(), request.cursor(), limit + 1));
  } else {
    names = LEVEE_CO_TRY(co_await service_.channels(request.cursor(), limit + 1));
  }

  v1::ListChannelsResponse response;
  if (names.size() > limit) {
    names.resize(limit);
    response.set_cursor(names.back());
  }
  for (std::string& name : names) {
    response.add_channels()->set_id(std::move(name));
  }
  co_return response;
}

Task<Result<v1::ExportMessagesResponse>> MessageHandlers::export_messages(
    const v1::ExportMessagesRequest& request, const Call& /*call*/) {
  messages::RowQuery query{.order = messages::Order::kOldestFirst,
                           .max_bytes = messages::kMaxReplyBytes};
  query.limit = LEVEE_CO_TRY(wire::to_limit(request, kMaxExportLimit, kMaxExportLimit));
  if (request.has_author_id()) {
    LEVEE_CO_TRY(check_name("author_id", request.author_id()));
  }
  if (request.has_cursor()) {
    query.oldest = successor(LEVEE_CO_TRY(Cursor::parse("cursor", request.cursor())).after());
    LEVEE_CO_TRY(co_await cursors_.for_read(request.channel_id(), "cursor", request.cursor()));
  }

  messages::RowSlice slice =
      LEVEE_CO_TRY(co_await service_.read_with_summaries(request.channel_id(), query));

  v1::ExportMessagesResponse response;
  co_await offload(slice.rows.size() * sizeof(messages::Row), [&] {
    for (messages::Row& row : slice.rows) {
      if (!request.has_author_id() || row.message.author_id == request.author_id()) {
        *response.add_messages() = wire::to_proto(request.channel_id(), std::move(row.message));
      }
    }
  });
  if (slice.stopped_at) {
    response.set_cursor(wire::to_cursor(*slice.stopped_at));
  }
  co_return response;
}

}  // namespace levee::api
