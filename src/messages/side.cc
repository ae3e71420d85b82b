#include "messages/side.h"

#include "base/bytes.h"

namespace levee::messages {
namespace {

enum SideState : std::uint8_t { kSideLive = 0, kSideMarker = 1 };

}  // namespace

std::optional<Space> to_space(std::int64_t number) {
  const bool is_known = number >= std::to_underlying(Space::kSummaries) &&
                        number <= std::to_underlying(Space::kPolicies);
  return is_known ? std::optional(static_cast<Space>(number)) : std::nullopt;
}

// Records are stored where these numbers put them, so none of them may ever change.
int partitions_of(Space space) {
  switch (space) {
    case Space::kSummaries:
    case Space::kChannel:
    case Space::kProgress:
    case Space::kOutbox:
      return 1;
    case Space::kReplies:
    case Space::kReactions:
    case Space::kMentions:
    case Space::kMembers:
    case Space::kMemberships:
    case Space::kPolicies:
      return 16;
    case Space::kUnfinished:
      return 64;
  }
  std::unreachable();
}

std::size_t SideRecord::size_bytes() const {
  constexpr std::size_t kOverheadBytes = 32;
  return kOverheadBytes + key.list.scope.size() + key.list.group.size() + key.key.size() +
         (value ? value->size() : 0);
}

std::string encode_side_value(const SideRecord& record) {
  ByteWriter out;
  out.ascending(number(record.version));
  return record.value ? out.byte(kSideLive).raw(*record.value).take()
                      : out.byte(kSideMarker).take();
}

std::optional<SideRecord> decode_side_value(SideKey key, std::string_view bytes) {
  ByteReader in(bytes);
  SideRecord record{.key = std::move(key), .version = Version{in.ascending()}};

  const std::uint8_t state = in.byte();
  if (state == kSideLive) {
    record.value.emplace(in.rest());
  }
  if (!in.ok() || !in.at_end() || state > kSideMarker) {
    return std::nullopt;
  }
  return record;
}

}  // namespace levee::messages
