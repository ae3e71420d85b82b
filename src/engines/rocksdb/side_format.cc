#include "engines/rocksdb/side_format.h"

#include "base/bytes.h"

namespace levee::rocks {

using messages::SideKey;
using messages::Space;

namespace {

// The flags take the number that no space has.
constexpr std::uint8_t kFlagSpace = 0;

// Enough for most keys, which are then built in one allocation.
constexpr std::size_t kUsualSideKeyBytes = 96;

ByteWriter start_in_space(std::uint8_t space) {
  ByteWriter out(kUsualSideKeyBytes);
  out.raw(kSidePrefix).byte(space);
  return out;
}

ByteWriter start_in_list(const messages::SideList& list) {
  ByteWriter out = start_in_space(std::to_underlying(list.space));
  out.name(list.scope).sized(list.group);
  return out;
}

}  // namespace

std::string space_key(Space space) {
  return start_in_space(std::to_underlying(space)).take();
}

std::string list_key(const messages::SideList& list) {
  return start_in_list(list).take();
}

std::string side_key(const SideKey& key) {
  return start_in_list(key.list).raw(key.key).take();
}

std::string first_side_key() {
  return start_in_space(kFlagSpace + 1).take();
}

std::string summary_flag_key(std::string_view channel) {
  return start_in_space(kFlagSpace).name(channel).take();
}

std::optional<std::string_view> decode_summary_flag(std::string_view key) {
  ByteReader in(key);
  const bool is_flag = in.raw(kSidePrefix.size()) == kSidePrefix && in.byte() == kFlagSpace;
  const std::string_view channel = in.name();
  return is_flag && in.ok() && in.at_end() ? std::optional(channel) : std::nullopt;
}

std::optional<SideKey> decode_side_key(std::string_view key) {
  ByteReader in(key);
  const bool has_prefix = in.raw(kSidePrefix.size()) == kSidePrefix;
  const std::optional<Space> space = messages::to_space(in.byte());
  if (!has_prefix || !space) {
    return std::nullopt;
  }

  SideKey decoded{{*space, std::string(in.name()), std::string(in.sized())},
                  std::string(in.rest())};
  return in.ok() ? std::optional(std::move(decoded)) : std::nullopt;
}

std::optional<messages::SideRecord> decode_side(std::string_view key, std::string_view value) {
  std::optional<SideKey> decoded = decode_side_key(key);
  return decoded ? messages::decode_side_value(std::move(*decoded), value) : std::nullopt;
}

}  // namespace levee::rocks
