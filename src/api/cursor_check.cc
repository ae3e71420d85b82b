#include "api/cursor_check.h"

#include "base/text.h"

namespace levee::api {

using messages::MessageId;

Task<Result<>> CursorCheck::check(std::string_view channel, std::string_view field,
                                  std::string_view text, messages::CursorUse use) const {
  const std::optional<std::int64_t> digits = parse_number<std::int64_t>(text);
  if (!digits) {
    co_return Result<>();
  }

  const MessageId id{*digits};
  const std::optional<messages::UnixTime> meant = likely_unix_time(id, use, clock_.now());
  if (!meant) {
    co_return Result<>();
  }
  if (LEVEE_CO_TRY(co_await is_known(channel, id))) {
    co_return Result<>();
  }

  co_return invalid(
      "{} is {}, which looks like a Unix time in {} and is no message's ID in this channel. "
      "Digits are an ID, so give that time as {}",
      field, *digits, meant->unit, format_time(meant->time));
}

Task<Result<bool>> CursorCheck::is_known(std::string_view channel, MessageId id) const {
  // A client adds or subtracts one to include the message itself. A deleted one counts too.
  const messages::RowQuery beside{
      .oldest = predecessor(id), .newest = successor(id), .with_markers = true};
  const messages::RowSlice found = LEVEE_CO_TRY(co_await service_.read(channel, beside));
  if (!found.rows.empty() || time_of(id) <= clock_.now()) {
    co_return !found.rows.empty();
  }

  // After a clock that ran ahead has been put right, the feed's cursors lie in the future.
  const messages::Feed latest = LEVEE_CO_TRY(co_await service_.changes(channel, {}, {}));
  co_return id <= latest.cursor;
}

}  // namespace levee::api
