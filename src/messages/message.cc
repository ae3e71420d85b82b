#include "messages/message.h"

#include <xxhash.h>

#include "base/bytes.h"
#include "base/text.h"

namespace levee::messages {

std::size_t Message::size_bytes() const {
  // The channel's name at its longest, the numbers, and the framing.
  constexpr std::size_t kOverheadBytes = 340;
  constexpr std::size_t kListItemBytes = 16;

  std::size_t bytes = kOverheadBytes + author_id.size() + content.size() + metadata.size();
  for (const std::string& user : mentions) {
    bytes += kListItemBytes + user.size();
  }
  for (const Reaction& reaction : summary.reactions) {
    bytes += kListItemBytes + reaction.emoji.size();
  }
  return bytes;
}

Fingerprint fingerprint_of(const Message& message) {
  ByteWriter parts(message.size_bytes());
  parts.sized(message.author_id).sized(message.content).sized(message.metadata);
  if (message.reply_to) {
    parts.ascending(number(*message.reply_to));
  }
  return Fingerprint{XXH3_64bits(parts.view().data(), parts.view().size())};
}

Row Row::deleted_at(Version version) const {
  return {
      .message = {.id = message.id, .version = version},
      .deleted = true,
      .origin = first_fingerprint(),
  };
}

Failure no_such_message(std::string_view channel, MessageId id) {
  return fail(Code::kNotFound, "there is no message {} in channel {}", number(id), quote(channel));
}

}  // namespace levee::messages
