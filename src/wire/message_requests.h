#pragma once

#include "base/text.h"
#include "levee/v1/chat.pb.h"
#include "levee/v1/messages.pb.h"
#include "messages/service.h"

// From the API's requests to the service's, checking every field but a top-level `channel_id`,
// which the dispatcher checks.
namespace levee::wire {

inline constexpr int kMaxBatchItems = 1000;

Result<messages::Send> to_send(const v1::SendMessageRequest& request);
Result<messages::Edit> to_edit(const v1::EditMessageRequest& request);
Result<messages::Delete> to_delete(const v1::DeleteMessageRequest& request);
Result<messages::Delete> to_delete(const v1::BulkDeleteMessagesRequest& request);
Result<messages::Import> to_import(const v1::ImportedMessage& line);
Result<messages::PageQuery> to_page_query(const v1::ListMessagesRequest& request);
Result<messages::PageQuery> to_page_query(const v1::ListRepliesRequest& request);
Result<messages::FeedQuery> to_feed_query(const v1::ListChangesRequest& request);
Result<messages::FeedQuery> to_feed_query(const v1::WatchChangesRequest& request);
Result<Duration> to_feed_wait(const v1::ListChangesRequest& request);

// A message's or a channel's. Null gives the empty text, which the service takes as no metadata.
Result<std::string> to_metadata(const std::string& text);

// For an `account` that selects channels.
Result<> check_channel_account(std::string_view account);

// A list's `limit`, from 1 to `max_limit`, or `default_limit` if it is absent.
template <class Request>
Result<std::size_t> to_limit(const Request& request, std::size_t default_limit,
                             std::size_t max_limit) {
  if (!request.has_limit()) {
    return default_limit;
  }
  LEVEE_TRY(check_range("limit", request.limit(), 1, max_limit));
  return request.limit();
}

}  // namespace levee::wire
