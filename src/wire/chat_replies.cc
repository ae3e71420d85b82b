#include "wire/chat_replies.h"

#include "wire/message_fields.h"
#include "wire/message_replies.h"

namespace levee::wire {
namespace {

// A reply that has the listing's cursor, and no items yet.
template <class Response, class Item>
Response reply_with_cursor(const messages::Listing<Item>& listing) {
  Response out;
  if (listing.cursor) {
    out.set_cursor(*listing.cursor);
  }
  return out;
}

// The fields of v1::UserChannel.
void encode_user_channel(auto& out, const messages::UserChannel& line) {
  out.text(LEVEE_FIELD(id), line.channel);
  if (line.last_message) {
    out.object(LEVEE_FIELD(last_message),
               [&](auto& nested) { encode_message(nested, line.channel, *line.last_message); });
  }
  if (line.read_id != messages::kBeforeAll) {
    out.id(LEVEE_FIELD(read_id), line.read_id);
  }
  out.integer(LEVEE_FIELD(unread), line.unread);
  out.integer(LEVEE_FIELD(mentions), line.mentions);
}

// The fields of v1::ListUserChannelsResponse.
void encode_sidebar(auto& out, const Sidebar& sidebar) {
  out.list(LEVEE_FIELD(channels), sidebar.items,
           [](auto& item, const messages::UserChannel& line) { encode_user_channel(item, line); });
  if (sidebar.cursor) {
    out.text(LEVEE_FIELD(cursor), *sidebar.cursor);
  }
}

}  // namespace

v1::Channel to_proto(std::string_view channel, messages::ChannelInfo info) {
  v1::Channel out;
  out.set_id(std::string(channel));
  if (!info.metadata.empty()) {
    out.set_metadata(std::move(info.metadata));
  }
  if (info.last_message) {
    *out.mutable_last_message() = to_proto(channel, std::move(*info.last_message));
  }
  return out;
}

v1::ChannelMember to_proto(messages::Member member) {
  v1::ChannelMember out;
  out.set_id(std::move(member.user));
  if (member.read_id != messages::kBeforeAll) {
    out.set_read_id(number(member.read_id));
  }
  return out;
}

v1::ListMembersResponse to_members_reply(messages::Listing<messages::Member> members) {
  auto out = reply_with_cursor<v1::ListMembersResponse>(members);
  for (messages::Member& member : members.items) {
    *out.add_members() = to_proto(std::move(member));
  }
  return out;
}

v1::ListReactorsResponse to_reactors_reply(messages::Listing<std::string> users) {
  auto out = reply_with_cursor<v1::ListReactorsResponse>(users);
  for (std::string& user : users.items) {
    out.add_users(std::move(user));
  }
  return out;
}

v1::ListUserReactionsResponse to_reactions_reply(std::vector<messages::UserReaction> reactions) {
  v1::ListUserReactionsResponse out;
  for (messages::UserReaction& reaction : reactions) {
    v1::ListUserReactionsResponse::Entry& entry = *out.add_reactions();
    entry.set_id(number(reaction.id));
    entry.set_emoji(std::move(reaction.emoji));
  }
  return out;
}

v1::ListPinsResponse to_pins_reply(std::string_view channel,
                                   messages::Listing<messages::Message> pins) {
  auto out = reply_with_cursor<v1::ListPinsResponse>(pins);
  for (messages::Message& message : pins.items) {
    *out.add_messages() = to_proto(channel, std::move(message));
  }
  return out;
}

std::size_t sidebar_bytes(const Sidebar& sidebar) {
  constexpr std::size_t kLineOverheadBytes = 64;

  std::size_t bytes = 0;
  for (const messages::UserChannel& line : sidebar.items) {
    bytes += kLineOverheadBytes + line.channel.size();
    bytes += line.last_message ? line.last_message->size_bytes() : 0;
  }
  return bytes;
}

std::string sidebar_as_protobuf(const Sidebar& sidebar) {
  v1::ListUserChannelsResponse out;
  ProtoEncoder encoder(out);
  encode_sidebar(encoder, sidebar);
  return out.SerializeAsString();
}

std::string sidebar_as_json(const Sidebar& sidebar) {
  std::string out;
  out.reserve(sidebar_bytes(sidebar));
  JsonEncoder encoder(out);
  encode_sidebar(encoder, sidebar);
  encoder.finish();
  return out;
}

}  // namespace levee::wire
