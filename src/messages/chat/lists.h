#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "messages/chat/queries.h"
#include "messages/store.h"

// The reads of one channel's side records. Service's methods say what they give.
//
// The records of a deleted or purged message stay in the store until a sweep, so each read checks
// the row.
namespace levee::messages {

Task<Result<ChannelInfo>> read_channel_info(LiveStore& store, std::string_view channel);

Task<Result<Listing<Member>>> list_members(LiveStore& store, std::string_view channel,
                                           ListQuery query);

Task<Result<Listing<std::string>>> list_reactors(LiveStore& store, std::string_view channel,
                                                 MessageId id, std::string_view emoji,
                                                 ListQuery query);

Task<Result<std::vector<UserReaction>>> find_user_reactions(LiveStore& store,
                                                            std::string_view channel,
                                                            std::string_view user,
                                                            std::span<const MessageId> ids);

Task<Result<Listing<Message>>> list_pins(LiveStore& store, std::string_view channel,
                                         ListQuery query);

// As `read_summarised`, but only the replies to `parent`.
Task<Result<RowSlice>> read_replies(LiveStore& store, std::string_view channel, MessageId parent,
                                    RowQuery query);

}  // namespace levee::messages
