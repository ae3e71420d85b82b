#include "messages/cursor_check.h"

#include "base/text.h"

namespace levee::messages {

Task<Result<>> CursorCheck::check(std::string_view channel, std::string_view field,
                                  std::string_view text, CursorUse use) const {
  const std::optional<std::int64_t> digits = parse_number<std::int64_t>(text);
  if (!digits) {
    co_return Result<>();
  }

  const MessageId id{*digits};
  const std::optional<UnixTime> unix_time = likely_unix_time(id, use, clock_.now());
  if (!unix_time) {
    co_return Result<>();
  }
  if (LEVEE_CO_TRY(co_await is_known(channel, id))) {
    co_return Result<>();
  }

  co_return invalid(
      "{} is {}, which looks like a Unix time in {} and is no message's ID in this channel. "
      "Digits are an ID, so give that time as {}",
      field, *digits, unix_time->unit, format_time(unix_time->time));
}

Task<Result<bool>> CursorCheck::is_known(std::string_view channel, MessageId id) const {
  // A client may add or subtract one to include the message itself. Deleted messages count too.
  const RowQuery neighbours{
      .oldest = predecessor(id), .newest = successor(id), .with_markers = true};
  const RowSlice found = LEVEE_CO_TRY(co_await service_.read(channel, neighbours));
  if (!found.rows.empty() || time_of(id) <= clock_.now()) {
    co_return !found.rows.empty();
  }

  // After a clock that ran ahead has been corrected, the feed's cursors lie in the future.
  co_return id <= LEVEE_CO_TRY(co_await service_.high_water(channel));
}

}  // namespace levee::messages
