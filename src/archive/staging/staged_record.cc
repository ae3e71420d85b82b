#include "archive/staging/staged_record.h"

namespace levee::archive {

std::string StagedRecord::encode() const {
  constexpr std::size_t kTypicalBytes = 256;

  ByteWriter out(kTypicalBytes);
  out.name(record.message.channel_id()).ascending(to_unix_ms(time_of(id)));
  out.byte(record.message.has_id() ? 0 : 1).ascending(number(id));
  out.ascending(series).ascending(position);

  out.ascending(std::to_underlying(fingerprint));
  location.encode(out).sized(record.key).sized(record.parent_key);
  out.byte(record.pins_parent ? 1 : 0).varint(record.chat.size());
  for (const ChatItem& item : record.chat) {
    item.encode(out);
  }
  return out.raw(record.message.SerializeAsString()).take();
}

StagedRecord StagedRecord::decode(std::string_view bytes) {
  ByteReader in(bytes);
  in.name();
  in.ascending();
  in.byte();

  StagedRecord staged;
  staged.id = messages::MessageId{in.ascending()};
  staged.series = in.ascending();
  staged.position = in.ascending();
  staged.fingerprint = static_cast<messages::Fingerprint>(in.ascending());
  staged.location = RecordLocation::decode(in);
  staged.record.key = in.sized();
  staged.record.parent_key = in.sized();
  staged.record.pins_parent = in.byte() != 0;
  staged.record.chat.resize(in.varint());
  for (ChatItem& item : staged.record.chat) {
    item = ChatItem::decode(in);
  }

  const std::string_view message = in.rest();
  LEVEE_CHECK(staged.record.message.ParseFromArray(message.data(), message.size()));
  return staged;
}

}  // namespace levee::archive
