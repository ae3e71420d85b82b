#include "messages/pages/cursor.h"

#include "base/text.h"

namespace levee::messages {

Result<Cursor> Cursor::parse(std::string_view field, std::string_view text) {
  if (const std::optional<std::int64_t> id = parse_number<std::int64_t>(text)) {
    return at(MessageId{*id});
  }
  if (!text.contains(':')) {
    return invalid("{} must be a 64-bit message ID or a time such as 2024-12-25T12:37:29Z, got {}",
                   field, quote(text));
  }

  // The plus of an offset, typed into a URL as it is, arrives as a space.
  std::string time(text);
  if (const std::size_t space = time.find(' ', time.find(':')); space != std::string::npos) {
    time[space] = '+';
  }
  return at(LEVEE_TRY(parse_time(field, time)));
}

}  // namespace levee::messages
