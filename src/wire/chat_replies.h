#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "levee/v1/chat.pb.h"
#include "messages/chat/queries.h"

// From the service's results to the replies of chat.proto.
namespace levee::wire {

v1::Channel to_proto(std::string_view channel, messages::ChannelInfo info);
v1::ChannelMember to_proto(messages::Member member);

v1::ListMembersResponse to_members_reply(messages::Listing<messages::Member> members);
v1::ListReactorsResponse to_reactors_reply(messages::Listing<std::string> users);
v1::ListUserReactionsResponse to_reactions_reply(std::vector<messages::UserReaction> reactions);
v1::ListPinsResponse to_pins_reply(std::string_view channel,
                                   messages::Listing<messages::Message> pins);

using Sidebar = messages::Listing<messages::UserChannel>;

// Roughly its size in either encoding.
std::size_t sidebar_bytes(const Sidebar& sidebar);

// A ListUserChannelsResponse in each encoding. The JSON is written directly: see field_encoders.h.
std::string sidebar_as_protobuf(const Sidebar& sidebar);
std::string sidebar_as_json(const Sidebar& sidebar);

}  // namespace levee::wire
