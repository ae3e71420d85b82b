#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "levee/v1/chat.pb.h"
#include "messages/chat/queries.h"
#include "messages/write.h"

// From the requests of chat.proto to the service's, checking every field but a top-level
// `channel_id`, which the dispatcher checks.
namespace levee::wire {

Result<messages::React> to_write(const v1::AddReactionRequest& request);
Result<messages::React> to_write(const v1::RemoveReactionRequest& request);
Result<messages::Pin> to_write(const v1::PinMessageRequest& request);
Result<messages::Pin> to_write(const v1::UnpinMessageRequest& request);
Result<messages::SetMetadata> to_write(const v1::UpdateChannelRequest& request);
Result<messages::SetMember> to_write(const v1::AddMemberRequest& request);
Result<messages::SetMember> to_write(const v1::RemoveMemberRequest& request);
Result<messages::MarkRead> to_write(const v1::MarkReadRequest& request);

Result<messages::ListQuery> to_list_query(const v1::ListReactorsRequest& request);
Result<messages::ListQuery> to_list_query(const v1::ListPinsRequest& request);
Result<messages::ListQuery> to_list_query(const v1::ListMembersRequest& request);
Result<messages::ListQuery> to_list_query(const v1::ListUserChannelsRequest& request);

// In the request's order, and each only once.
Result<std::vector<messages::MessageId>> to_message_ids(
    const v1::ListUserReactionsRequest& request);

// The limits of one ImportChatRequest. The users are those of its reactions.
inline constexpr int kMaxChatRecords = 1000;
inline constexpr int kMaxUsersInChatRecord = 1000;
inline constexpr int kMaxUsersInChatImport = 10'000;

struct ChatImport {
  std::vector<messages::Write> writes;
  std::vector<int> record_indexes;  // For each write, the record that it came from.
};

Result<ChatImport> to_chat_import(const v1::ImportChatRequest& request);

// The writes of one record, of which there may be none. It doesn't look at the `channel_id`.
Result<std::vector<messages::Write>> to_writes(const v1::ChatRecord& record);

}  // namespace levee::wire
