#include "archive/chat_lines.h"

#include <ranges>
#include <vector>

#include "archive/channels/listing.h"
#include "base/bytes.h"
#include "wire/json_writer.h"

namespace levee::archive {

Result<> ChatLines::add(const v1::Message& message) {
  has_pins_ |= message.pinned();
  for (const v1::Reaction& reaction : message.reactions()) {
    ByteWriter out;
    out.ascending(message.id()).signed_varint(reaction.count()).raw(reaction.emoji());
    LEVEE_TRY(reactions_.add(out.view()));
  }
  return {};
}

Result<> ChatLines::write() {
  LEVEE_TRY(reactions_.drain([this](std::string_view bytes) {
    ByteReader in(bytes);
    const std::int64_t id = in.ascending();
    const std::int64_t count = in.signed_varint();
    return write_reactions(id, std::string(in.rest()), count);
  }));

  if (!user_.empty()) {
    return write_members();
  }
  LEVEE_TRY(has_pins_ ? write_pins() : Result<>());
  LEVEE_TRY(write_members());
  return write_metadata();
}

Result<> ChatLines::write_reactions(std::int64_t id, const std::string& emoji, std::int64_t count) {
  v1::ChatRecord blank;
  blank.mutable_reaction()->set_id(id);
  blank.mutable_reaction()->set_emoji(emoji);

  std::int64_t named = 0;
  LEVEE_TRY(for_each_reactor_page(
      client_, channel_, id, emoji, [&](const v1::ListReactorsResponse& page) {
        named += page.users_size();
        v1::ChatRecord record = blank;
        for (const std::string& user : page.users()) {
          if (is_selected(user)) {
            record.mutable_reaction()->add_users(user);
          }
        }
        return record.reaction().users().empty() ? Result<>() : write_line(std::move(record));
      }));
  if (!user_.empty()) {
    return {};
  }

  // A user who has withdrawn their reaction since the message was read is not an unnamed one.
  if (count > named) {
    count = std::min(count, LEVEE_TRY(count_reactions(client_, channel_, id, emoji)));
  }
  if (count <= named) {
    return {};
  }

  blank.mutable_reaction()->set_unnamed(count - named);
  return write_line(std::move(blank));
}

Result<> ChatLines::write_pins() {
  v1::ListPinsRequest request;
  request.set_channel_id(channel_);

  std::vector<std::int64_t> last_pinned_first;
  LEVEE_TRY(for_each_response<v1::ListPinsResponse>(client_, request, [&](const auto& page) {
    for (const v1::Message& message : page.messages()) {
      last_pinned_first.push_back(message.id());
    }
    return Result<>();
  }));

  for (const std::int64_t id : std::views::reverse(last_pinned_first)) {
    v1::ChatRecord record;
    record.mutable_pin()->set_id(id);
    LEVEE_TRY(write_line(std::move(record)));
  }
  return {};
}

Result<> ChatLines::write_members() {
  v1::ListMembersRequest request;
  request.set_channel_id(channel_);
  request.set_limit(kListedAtOnce);

  return for_each_response<v1::ListMembersResponse>(
      client_, request, [this](const v1::ListMembersResponse& page) -> Result<> {
        for (const v1::ChannelMember& member : page.members()) {
          if (!is_selected(member.id())) {
            continue;
          }

          v1::ChatRecord record;
          record.mutable_member()->set_id(member.id());
          if (member.has_read_id()) {
            record.mutable_member()->set_read_id(member.read_id());
          }
          LEVEE_TRY(write_line(std::move(record)));
        }
        return {};
      });
}

Result<> ChatLines::write_metadata() {
  v1::GetChannelRequest request;
  request.set_channel_id(channel_);

  const auto channel = LEVEE_TRY(client_.call<v1::Channel>(request));
  if (!channel.has_metadata()) {
    return {};
  }

  v1::ChatRecord record;
  record.mutable_channel()->set_metadata(channel.metadata());
  return write_line(std::move(record));
}

Result<> ChatLines::write_line(v1::ChatRecord record) {
  record.set_channel_id(channel_);
  return output_.write(wire::to_json(record) + '\n');
}

}  // namespace levee::archive
