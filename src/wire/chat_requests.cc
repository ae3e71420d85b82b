#include "wire/chat_requests.h"

#include <algorithm>

#include "wire/message_requests.h"
#include "wire/names.h"

namespace levee::wire {

using messages::MessageId;

namespace {

// Longer than any cursor that the service gives.
constexpr std::size_t kMaxListCursorBytes = 1024;

template <class Request>
Result<messages::React> to_react(const Request& request, bool is_on) {
  const auto check = is_on ? check_new_name : check_name;
  LEVEE_TRY(check("emoji", request.emoji()));
  LEVEE_TRY(check("user", request.user()));
  return messages::React{.id = MessageId{request.id()},
                         .emoji = request.emoji(),
                         .user = request.user(),
                         .is_on = is_on};
}

template <class Request>
Result<messages::ListQuery> to_cursor_and_limit(const Request& request, std::size_t default_limit) {
  if (request.cursor().size() > kMaxListCursorBytes) {
    return invalid("cursor must be one from an earlier reply, got {}", quote(request.cursor()));
  }

  const std::size_t limit = LEVEE_TRY(to_limit(request, default_limit, messages::kMaxListLimit));
  return messages::ListQuery{.after = request.cursor(), .limit = limit};
}

using RecordWrites = std::vector<messages::Write>;

Result<RecordWrites> to_record_writes(const v1::ChatRecord::Reactions& reactions) {
  if (!reactions.has_id()) {
    return invalid("the reaction's id is required");
  }
  LEVEE_TRY(check_new_name("emoji", reactions.emoji()));
  LEVEE_TRY(check_range("the number of users", reactions.users_size(), 0, kMaxUsersInChatRecord));
  LEVEE_TRY(check_range("unnamed", reactions.unnamed(), 0, messages::kMaxUnnamedReactions));

  const MessageId id{reactions.id()};
  RecordWrites writes;
  for (const std::string& user : reactions.users()) {
    LEVEE_TRY(check_new_name("a user in users", user));
    writes.emplace_back(
        messages::React{.id = id, .emoji = reactions.emoji(), .user = user, .is_import = true});
  }
  if (reactions.unnamed() > 0) {
    writes.emplace_back(messages::AddUnnamedReactions{
        .id = id, .emoji = reactions.emoji(), .count = reactions.unnamed()});
  }
  return writes;
}

Result<RecordWrites> to_record_writes(const v1::ChatRecord::Pin& pin) {
  if (!pin.has_id()) {
    return invalid("the pin's id is required");
  }
  return RecordWrites{messages::Pin{.id = MessageId{pin.id()}, .is_import = true}};
}

Result<RecordWrites> to_record_writes(const v1::ChatRecord::Member& member) {
  LEVEE_TRY(check_new_name("the member's id", member.id()));

  messages::SetMember write{.user = member.id(), .is_import = true};
  if (member.has_read_id()) {
    write.read_id = MessageId{member.read_id()};
  } else if (!member.has_read_all()) {
    write.read_id = messages::kBeforeAll;
  }
  return RecordWrites{std::move(write)};
}

Result<RecordWrites> to_record_writes(const v1::ChatRecord::Settings& settings) {
  std::string metadata = settings.has_metadata() ? LEVEE_TRY(to_metadata(settings.metadata())) : "";
  if (metadata.empty()) {
    return RecordWrites();
  }
  return RecordWrites{messages::SetMetadata{.metadata = std::move(metadata), .is_import = true}};
}

}  // namespace

Result<messages::React> to_write(const v1::AddReactionRequest& request) {
  return to_react(request, /*is_on=*/true);
}

Result<messages::React> to_write(const v1::RemoveReactionRequest& request) {
  return to_react(request, /*is_on=*/false);
}

Result<messages::Pin> to_write(const v1::PinMessageRequest& request) {
  return messages::Pin{.id = MessageId{request.id()}};
}

Result<messages::Pin> to_write(const v1::UnpinMessageRequest& request) {
  return messages::Pin{.id = MessageId{request.id()}, .is_on = false};
}

Result<messages::SetMetadata> to_write(const v1::UpdateChannelRequest& request) {
  if (!request.has_metadata()) {
    return invalid("metadata is required; null clears it");
  }

  std::string metadata = LEVEE_TRY(to_metadata(request.metadata()));
  if (!metadata.empty()) {
    LEVEE_TRY(check_new_name("channel_id", request.channel_id()));
  }
  return messages::SetMetadata{.metadata = std::move(metadata)};
}

Result<messages::SetMember> to_write(const v1::AddMemberRequest& request) {
  LEVEE_TRY(check_new_name("channel_id", request.channel_id()));
  LEVEE_TRY(check_new_name("user", request.user()));
  return messages::SetMember{.user = request.user()};
}

Result<messages::SetMember> to_write(const v1::RemoveMemberRequest& request) {
  LEVEE_TRY(check_name("user", request.user()));
  return messages::SetMember{.user = request.user(), .is_on = false};
}

Result<messages::MarkRead> to_write(const v1::MarkReadRequest& request) {
  LEVEE_TRY(check_name("user", request.user()));
  if (!request.has_id()) {
    return invalid("id is required");
  }
  return messages::MarkRead{
      .user = request.user(), .id = MessageId{request.id()}, .may_move_back = request.force()};
}

Result<messages::ListQuery> to_list_query(const v1::ListReactorsRequest& request) {
  LEVEE_TRY(check_name("emoji", request.emoji()));
  return to_cursor_and_limit(request, messages::kDefaultListLimit);
}

Result<messages::ListQuery> to_list_query(const v1::ListPinsRequest& request) {
  return to_cursor_and_limit(request, messages::kDefaultListLimit);
}

Result<messages::ListQuery> to_list_query(const v1::ListMembersRequest& request) {
  return to_cursor_and_limit(request, messages::kDefaultListLimit);
}

Result<messages::ListQuery> to_list_query(const v1::ListUserChannelsRequest& request) {
  LEVEE_TRY(check_name("user", request.user()));
  if (request.has_account()) {
    LEVEE_TRY(check_channel_account(request.account()));
  }
  return to_cursor_and_limit(request, messages::kDefaultUserChannelLimit);
}

Result<std::vector<MessageId>> to_message_ids(const v1::ListUserReactionsRequest& request) {
  LEVEE_TRY(check_name("user", request.user()));
  LEVEE_TRY(check_range("the number of ids", request.id_size(), 0, messages::kMaxReactionLookups));

  std::vector<MessageId> ids;
  for (const std::int64_t id : request.id()) {
    if (std::ranges::find(ids, MessageId{id}) == ids.end()) {
      ids.push_back(MessageId{id});
    }
  }
  return ids;
}

Result<ChatImport> to_chat_import(const v1::ImportChatRequest& request) {
  LEVEE_TRY(check_new_name("channel_id", request.channel_id()));
  LEVEE_TRY(check_range("the number of records", request.records_size(), 0, kMaxChatRecords));

  std::int64_t users = 0;
  for (const v1::ChatRecord& record : request.records()) {
    users += record.reaction().users_size();
  }
  LEVEE_TRY(check_range("the number of users in all records", users, 0, kMaxUsersInChatImport));

  ChatImport import;
  for (int index = 0; index < request.records_size(); ++index) {
    const v1::ChatRecord& record = request.records(index);
    if (!record.channel_id().empty() && record.channel_id() != request.channel_id()) {
      return invalid("records[{}]: channel_id must be the request's, got {}", index,
                     quote(record.channel_id()));
    }

    Result<RecordWrites> writes = to_writes(record);
    if (!writes) {
      return invalid("records[{}]: {}", index, writes.error().message);
    }
    std::ranges::move(*writes, std::back_inserter(import.writes));
    import.record_indexes.resize(import.writes.size(), index);
  }
  return import;
}

Result<std::vector<messages::Write>> to_writes(const v1::ChatRecord& record) {
  switch (record.record_case()) {
    case v1::ChatRecord::kReaction:
      return to_record_writes(record.reaction());
    case v1::ChatRecord::kPin:
      return to_record_writes(record.pin());
    case v1::ChatRecord::kMember:
      return to_record_writes(record.member());
    case v1::ChatRecord::kChannel:
      return to_record_writes(record.channel());
    case v1::ChatRecord::RECORD_NOT_SET:
      break;
  }
  return invalid("one of reaction, pin, member and channel is required");
}

}  // namespace levee::wire
