#pragma once

#include "api/call.h"
#include "messages/cursor_check.h"
#include "messages/service.h"
#include "wire/message_replies.h"
#include "wire/message_requests.h"

namespace levee::api {

// Answers a request for a page of a channel or of a thread. Equal requests share the encoded reply.
template <class Request>
Task<Result<Reply>> serve_page(messages::Service& service, const messages::CursorCheck& cursors,
                               const Request& request, const Call& call) {
  const messages::PageQuery query = LEVEE_CO_TRY(wire::to_page_query(request));
  if (request.has_before()) {
    LEVEE_CO_TRY(co_await cursors.for_read(request.channel_id(), "before", request.before()));
  } else if (request.has_after()) {
    LEVEE_CO_TRY(co_await cursors.for_read(request.channel_id(), "after", request.after()));
  } else if (request.has_around()) {
    LEVEE_CO_TRY(co_await cursors.for_read(request.channel_id(), "around", request.around()));
  }

  const auto encoder =
      call.encoding == Encoding::kJson ? wire::page_as_json : wire::page_as_protobuf;
  co_return co_await service.page(request.channel_id(), query, encoder);
}

}  // namespace levee::api
