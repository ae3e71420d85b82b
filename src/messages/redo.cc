#include "messages/redo.h"

#include <algorithm>

#include "base/bytes.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

enum RedoRowFlag : std::uint8_t {
  kRedoDeleted = 1,
  kRedoHasOrigin = 2,
  kRedoHasReplyTo = 4,
  kRedoHasEditedAt = 8,
  kRedoAllFlags = 15,
};

void write_redo_row(ByteWriter& out, const Row& row) {
  const Message& message = row.message;
  out.byte((row.deleted ? kRedoDeleted : 0) | (row.origin ? kRedoHasOrigin : 0) |
           (message.reply_to ? kRedoHasReplyTo : 0) | (message.edited_at ? kRedoHasEditedAt : 0));
  out.ascending(number(message.id)).ascending(number(message.version));
  out.sized(message.author_id).sized(message.content).sized(message.metadata);

  if (row.origin) {
    out.varint(std::to_underlying(*row.origin));
  }
  if (message.reply_to) {
    out.ascending(number(*message.reply_to));
  }
  if (message.edited_at) {
    out.signed_varint(to_unix_ms(*message.edited_at));
  }

  out.varint(message.mentions.size());
  for (const std::string& user : message.mentions) {
    out.sized(user);
  }
}

Row read_redo_row(ByteReader& in) {
  const std::uint8_t flags = in.byte();
  if (flags > kRedoAllFlags) {
    in.reject();
  }

  Row row{.deleted = (flags & kRedoDeleted) != 0};
  Message& message = row.message;
  message.id = MessageId{in.ascending()};
  message.version = Version{in.ascending()};
  message.author_id = in.sized();
  message.content = in.sized();
  message.metadata = in.sized();

  if ((flags & kRedoHasOrigin) != 0) {
    row.origin = Fingerprint{in.varint()};
  }
  if ((flags & kRedoHasReplyTo) != 0) {
    message.reply_to = MessageId{in.ascending()};
  }
  if ((flags & kRedoHasEditedAt) != 0) {
    message.edited_at = from_unix_ms(in.signed_varint());
  }

  for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    message.mentions.emplace_back(in.sized());
  }
  return row;
}

ChangeRecord read_redo_change(ByteReader& in) {
  const ChangeRecord change{
      .version = Version{in.ascending()},
      .kind = static_cast<ChangeRecord::Kind>(in.byte()),
      .id = MessageId{in.ascending()},
  };
  if (!change.has_known_kind()) {
    in.reject();
  }
  return change;
}

// An empty scope stands for the channel, which is nearly every record's.
void write_redo_side(ByteWriter& out, std::string_view channel, const SideRecord& record) {
  const SideList& list = record.key.list;
  out.byte(std::to_underlying(list.space));
  out.sized(list.scope == channel ? std::string_view() : list.scope);
  out.sized(list.group).sized(record.key.key).sized(encode_side_value(record));
}

SideRecord read_redo_side(ByteReader& in, std::string_view channel) {
  const std::optional<Space> space = to_space(in.byte());
  const std::string_view scope = in.sized();

  SideKey key;
  key.list.scope = scope.empty() ? channel : scope;
  key.list.group = in.sized();
  key.key = in.sized();

  std::optional<SideRecord> record = decode_side_value(std::move(key), in.sized());
  if (!space || !record) {
    in.reject();
    return {};
  }
  record->key.list.space = *space;
  return std::move(*record);
}

bool depends_on_other_records(const SideRecord& record) {
  switch (record.key.list.space) {
    case Space::kSummaries:
    case Space::kReplies:
    case Space::kReactions:
    case Space::kMentions:
    case Space::kMembers:
    case Space::kPolicies:
    case Space::kUnfinished:  // It comes with each new outbox entry.
      return true;
    case Space::kChannel:
    case Space::kMemberships:
    case Space::kProgress:
    case Space::kOutbox:
      return false;
  }
  std::unreachable();
}

}  // namespace

bool needs_redo(const ChannelWrites& writes) {
  return std::ranges::any_of(writes.side, depends_on_other_records);
}

Result<std::vector<ChannelWrites>> steps_with_redo(ChannelWrites writes, Version version) {
  const std::string channel = writes.channel;
  std::vector<ChannelWrites> steps(2, {.channel = channel});

  steps[0].nonces = std::exchange(writes.nonces, {});
  steps[0].side.push_back({unfinished_key(channel), version, ""});
  std::erase_if(writes.side, [](const SideRecord& record) {
    return record.key.list.space == Space::kUnfinished;
  });

  std::string redo = encode_redo(writes);
  if (redo.size() > kMaxRedoBytes) {
    return fail(Code::kFailedPrecondition,
                "the write changes {} bytes of records, and at most {} can change together: name "
                "fewer messages in one request",
                redo.size(), kMaxRedoBytes);
  }
  steps[1].side.push_back({redo_key(channel), version, std::move(redo)});

  std::ranges::move(steps_after_redo(std::move(writes), version), std::back_inserter(steps));
  return steps;
}

std::vector<ChannelWrites> steps_after_redo(ChannelWrites writes, Version version) {
  ChannelWrites removal{.channel = writes.channel, .side = {{redo_key(writes.channel), version}}};

  std::vector<ChannelWrites> steps;
  steps.push_back(std::move(writes));
  steps.push_back(std::move(removal));
  return steps;
}

std::string encode_redo(const ChannelWrites& writes) {
  ByteWriter out;
  out.varint(writes.rows.size());
  for (const Row& row : writes.rows) {
    write_redo_row(out, row);
  }

  out.varint(writes.changes.size());
  for (const ChangeRecord& change : writes.changes) {
    out.ascending(number(change.version)).byte(std::to_underlying(change.kind));
    out.ascending(number(change.id));
  }

  out.varint(writes.side.size());
  for (const SideRecord& record : writes.side) {
    write_redo_side(out, writes.channel, record);
  }

  if (writes.purge_before) {
    out.ascending(number(*writes.purge_before));
  }
  return out.take();
}

std::optional<ChannelWrites> decode_redo(std::string_view channel, std::string_view bytes) {
  ByteReader in(bytes);
  ChannelWrites writes{.channel = std::string(channel)};

  for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    writes.rows.push_back(read_redo_row(in));
  }
  for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    writes.changes.push_back(read_redo_change(in));
  }
  for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    writes.side.push_back(read_redo_side(in, channel));
  }
  if (!in.at_end()) {
    writes.purge_before = MessageId{in.ascending()};
  }

  if (!in.ok() || !in.at_end()) {
    return std::nullopt;
  }
  return writes;
}

}  // namespace levee::messages
