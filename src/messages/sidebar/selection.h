#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "messages/sidebar/tail.h"

namespace levee::messages {

// A channel's place in a sidebar. A lesser one comes first.
struct SidebarPosition {
  static std::optional<SidebarPosition> parse(std::string_view cursor);
  std::string to_cursor() const;

  std::strong_ordering operator<=>(const SidebarPosition& other) const;
  bool operator==(const SidebarPosition&) const = default;

  MessageId last_id = kBeforeAll;  // kBeforeAll if the channel has no message.
  std::string channel;
};

// Picks the lines of one reply from a user's channels, which arrive in any order. It holds only
// those that fit, so its memory doesn't grow with the channels that it leaves out.
class SidebarSelection {
 public:
  struct Line {
    MessageId read_id = kBeforeAll;
    std::shared_ptr<const Tail> tail;
    std::uint64_t generation = 0;  // The channel's, from before the tail was read.
  };

  SidebarSelection(std::optional<SidebarPosition> after, std::size_t limit)
      : after_(std::move(after)), limit_(limit) {}

  void offer(std::string channel, Line line);

  const std::map<SidebarPosition, Line>& lines() const { return lines_; }

  // Absent unless some channel didn't fit.
  std::optional<std::string> cursor() const;

 private:
  const std::optional<SidebarPosition> after_;
  const std::size_t limit_;

  std::map<SidebarPosition, Line> lines_;
  std::size_t bytes_ = 0;
  std::optional<SidebarPosition> first_left_out_;
};

}  // namespace levee::messages
