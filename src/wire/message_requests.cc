#include "wire/message_requests.h"

#include <absl/container/flat_hash_set.h>

#include "wire/json_reader.h"
#include "wire/message_jobs.h"
#include "wire/names.h"

namespace levee::wire {

using messages::Cursor;
using messages::Message;
using messages::Snowflake;

namespace {

constexpr std::int64_t kMaxWaitMs = 300'000;

Result<std::string> to_content(const std::string& content) {
  LEVEE_TRY(check_byte_count("content", content.size(), messages::kMaxContentBytes));
  return content;
}

// Keeps the first of each user, in order.
Result<std::vector<std::string>> to_mentions(
    const google::protobuf::RepeatedPtrField<std::string>& users) {
  std::vector<std::string> mentions;
  absl::flat_hash_set<std::string_view> seen;

  for (const std::string& user : users) {
    LEVEE_TRY(check_name("a user in mentions", user));
    if (seen.insert(std::string_view(user)).second) {
      mentions.push_back(user);
    }
    if (mentions.size() > messages::kMaxMentions) {
      return invalid("mentions must name at most {} users", messages::kMaxMentions);
    }
  }
  return mentions;
}

// The fields that a send and an imported line have in common.
template <class Request>
Result<Message> to_new_message(const Request& request) {
  LEVEE_TRY(check_new_name("channel_id", request.channel_id()));
  LEVEE_TRY(check_name("author_id", request.author_id()));
  if (!request.has_content()) {
    return invalid("content is required, though it may be empty");
  }

  Message message{.author_id = request.author_id()};
  message.content = LEVEE_TRY(to_content(request.content()));
  if (request.has_metadata()) {
    message.metadata = LEVEE_TRY(to_metadata(request.metadata()));
  }
  if (request.has_reply_to()) {
    message.reply_to = Snowflake{request.reply_to()};
  }
  if (!request.mentions().empty()) {
    message.mentions = LEVEE_TRY(to_mentions(request.mentions()));
  }
  return message;
}

// The line's own ID, or else the first ID of its millisecond.
Result<Snowflake> id_of(const v1::ImportedMessage& line) {
  if (!line.has_id() && !line.has_timestamp()) {
    return invalid("id or timestamp is required");
  }

  Snowflake id{line.id()};
  if (line.has_timestamp()) {
    const Time time = LEVEE_TRY(to_time("timestamp", line.timestamp()));
    if (!line.has_id()) {
      id = messages::first_id_at(time);
    } else if (to_unix_ms(time) != to_unix_ms(time_of(id))) {
      return invalid("timestamp is {}, but the time in the id is {}: leave out one of them",
                     format_time(time), format_time(time_of(id)));
    }
  }

  if (id == messages::kBeforeAll) {
    return invalid("its time must be after {}", format_time(time_of(id)));
  }
  if (id == messages::kAfterAll) {
    return invalid("its time is in the future");
  }
  return id;
}

// The fields that the pages of a channel and of a thread have in common.
template <class Request>
Result<messages::PageQuery> to_anchored_query(const Request& request) {
  using Anchor = messages::PageQuery::Anchor;

  if (request.has_before() + request.has_after() + request.has_around() > 1) {
    return invalid("give only one of before, after and around");
  }

  const std::size_t limit =
      LEVEE_TRY(to_limit(request, messages::kDefaultPageLimit, messages::kMaxPageLimit));
  const auto anchored = [limit](Anchor anchor,
                                Result<Cursor> cursor) -> Result<messages::PageQuery> {
    return messages::PageQuery{anchor, LEVEE_TRY(std::move(cursor)), limit};
  };

  if (request.has_before()) {
    return anchored(Anchor::kBefore, Cursor::parse("before", request.before()));
  }
  if (request.has_after()) {
    return anchored(Anchor::kAfter, Cursor::parse("after", request.after()));
  }
  if (request.has_around()) {
    return anchored(Anchor::kAround, Cursor::parse("around", request.around()));
  }
  return messages::PageQuery{.limit = limit};
}

template <class Request>
Result<std::optional<std::string>> if_author_of(const Request& request) {
  if (!request.has_if_author()) {
    return std::nullopt;
  }
  LEVEE_TRY(check_name("if_author", request.if_author()));
  return request.if_author();
}

template <class Request>
Result<messages::FeedQuery> feed_query_of(const Request& request) {
  messages::FeedQuery query{.with_updates = request.updates()};
  query.limit = LEVEE_TRY(to_limit(request, messages::kDefaultFeedLimit, messages::kMaxFeedLimit));
  if (request.has_after()) {
    query.after = LEVEE_TRY(Cursor::parse("after", request.after()));
  }
  return query;
}

}  // namespace

Result<messages::Send> to_send(const v1::SendMessageRequest& request) {
  messages::Send send{.message = LEVEE_TRY(to_new_message(request))};

  // An import keeps its users' names whatever they are, so as to lose no history.
  LEVEE_TRY(check_new_name("author_id", request.author_id()));
  for (const std::string& user : request.mentions()) {
    LEVEE_TRY(check_new_name("a user in mentions", user));
  }

  if (request.has_nonce()) {
    LEVEE_TRY(check_name("nonce", request.nonce()));
    send.nonce = request.nonce();
  }
  send.jobs = LEVEE_TRY(to_outbox_jobs(request.channel_id(), request.jobs()));
  return send;
}

Result<messages::Edit> to_edit(const v1::EditMessageRequest& request) {
  if (!request.has_content() && !request.has_metadata()) {
    return invalid("an edit needs content or metadata");
  }

  messages::Edit edit{.id = Snowflake{request.id()}};
  if (request.has_content()) {
    edit.content = LEVEE_TRY(to_content(request.content()));
  }
  if (request.has_metadata()) {
    edit.metadata = LEVEE_TRY(to_metadata(request.metadata()));
  }
  if (request.has_if_version()) {
    edit.if_version = Snowflake{request.if_version()};
  }
  edit.if_author = LEVEE_TRY(if_author_of(request));
  edit.jobs = LEVEE_TRY(to_outbox_jobs(request.channel_id(), request.jobs()));
  return edit;
}

Result<messages::Delete> to_delete(const v1::DeleteMessageRequest& request) {
  messages::Delete deletion{.ids = {Snowflake{request.id()}}};
  deletion.if_author = LEVEE_TRY(if_author_of(request));
  return deletion;
}

Result<messages::Delete> to_delete(const v1::BulkDeleteMessagesRequest& request) {
  LEVEE_TRY(check_range("the number of ids", request.ids_size(), 0, kMaxBatchItems));

  messages::Delete deletion;
  for (const std::int64_t id : request.ids()) {
    deletion.ids.push_back(Snowflake{id});
  }
  deletion.if_author = LEVEE_TRY(if_author_of(request));
  deletion.jobs = LEVEE_TRY(to_outbox_jobs(request.channel_id(), request.jobs()));
  return deletion;
}

Result<messages::Import> to_import(const v1::ImportedMessage& line) {
  messages::Import import{.message = LEVEE_TRY(to_new_message(line)), .has_id = line.has_id()};
  import.match_by_text = line.match_by_text();
  Message& message = import.message;

  message.id = LEVEE_TRY(id_of(line));
  message.version = line.has_version() ? Snowflake{line.version()} : message.id;
  if (line.has_version() && (!line.has_id() || message.version < message.id)) {
    return invalid("version needs an id, and must not be below it");
  }

  if (line.has_edited_timestamp()) {
    const Time edited = LEVEE_TRY(to_time("edited_timestamp", line.edited_timestamp()));
    message.edited_at = from_unix_ms(to_unix_ms(edited));
  }
  return import;
}

Result<messages::PageQuery> to_page_query(const v1::ListMessagesRequest& request) {
  messages::PageQuery query = LEVEE_TRY(to_anchored_query(request));
  query.with_replies = !request.has_replies() || request.replies();
  return query;
}

Result<messages::PageQuery> to_page_query(const v1::ListRepliesRequest& request) {
  messages::PageQuery query = LEVEE_TRY(to_anchored_query(request));
  query.thread = Snowflake{request.id()};
  return query;
}

Result<messages::FeedQuery> to_feed_query(const v1::ListChangesRequest& request) {
  return feed_query_of(request);
}

Result<messages::FeedQuery> to_feed_query(const v1::WatchChangesRequest& request) {
  return feed_query_of(request);
}

Result<Duration> to_feed_wait(const v1::ListChangesRequest& request) {
  LEVEE_TRY(check_range("wait_ms", request.wait_ms(), 0, kMaxWaitMs));
  return std::chrono::milliseconds(request.wait_ms());
}

Result<std::string> to_metadata(const std::string& text) {
  LEVEE_TRY(check_byte_count("metadata", text.size(), messages::kMaxMetadataBytes));

  std::string metadata = LEVEE_TRY(checked_json("metadata", text));
  if (metadata == "null") {
    return "";
  }
  if (!metadata.starts_with('{')) {
    return invalid("metadata must be an object, got {}", quote(metadata));
  }
  return metadata;
}

Result<> check_channel_account(std::string_view account) {
  LEVEE_TRY(check_name("account", account));
  if (account.contains('/')) {
    return invalid("account is the part of a channel's name before the first slash, got {}",
                   quote(account));
  }
  return {};
}

}  // namespace levee::wire
