#include "messages/sidebar/selection.h"

#include <tuple>

#include "base/text.h"

namespace levee::messages {
namespace {

std::size_t reply_bytes_of(const SidebarSelection::Line& line) {
  // The channel's name at its longest, the numbers, and the framing.
  constexpr std::size_t kOverheadBytes = 300;

  const std::optional<Message>& last = line.tail->last_message;
  return kOverheadBytes + (last ? last->size_bytes() : 0);
}

}  // namespace

std::optional<SidebarPosition> SidebarPosition::parse(std::string_view cursor) {
  const Halves halves = cut_at(cursor, ':');
  const std::optional<std::int64_t> id = parse_number<std::int64_t>(halves.before);
  if (!id || halves.after.empty()) {
    return std::nullopt;
  }
  return SidebarPosition{MessageId{*id}, std::string(halves.after)};
}

std::string SidebarPosition::to_cursor() const {
  return fmt::format("{}:{}", number(last_id), channel);
}

std::strong_ordering SidebarPosition::operator<=>(const SidebarPosition& other) const {
  return std::tie(other.last_id, channel) <=> std::tie(last_id, other.channel);
}

void SidebarSelection::offer(std::string channel, Line line) {
  const std::optional<Message>& last = line.tail->last_message;
  SidebarPosition position{last ? last->id : kBeforeAll, std::move(channel)};
  if ((after_ && position <= *after_) || (first_left_out_ && position > *first_left_out_)) {
    return;
  }

  bytes_ += reply_bytes_of(line);
  lines_.emplace(std::move(position), std::move(line));

  while (lines_.size() > limit_ || (lines_.size() > 1 && bytes_ > kMaxReplyBytes)) {
    auto left_out = lines_.extract(std::prev(lines_.end()));
    bytes_ -= reply_bytes_of(left_out.mapped());
    first_left_out_ = std::move(left_out.key());
  }
}

std::optional<std::string> SidebarSelection::cursor() const {
  if (!first_left_out_) {
    return std::nullopt;
  }
  return lines_.rbegin()->first.to_cursor();
}

}  // namespace levee::messages
