#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "messages/side.h"

// The keys of side records, as docs/storage-format.md specifies them. They are the last keys of
// Table::kState. A decoder returns nothing for bytes that no encoder wrote.
namespace levee::rocks {

// Every key below starts with this.
inline constexpr std::string_view kSidePrefix = "side.";

// In each of these, a key starts with the one before it. A scope's name follows `space_key`.
std::string space_key(messages::Space space);
std::string list_key(const messages::SideList& list);
std::string side_key(const messages::SideKey& key);

// Sorts before every record, and after every flag.
std::string first_side_key();

// A flag with an empty value, which is written with each of the channel's summaries.
std::string summary_flag_key(std::string_view channel);
std::optional<std::string_view> decode_summary_flag(std::string_view key);

std::optional<messages::SideKey> decode_side_key(std::string_view key);
std::optional<messages::SideRecord> decode_side(std::string_view key, std::string_view value);

}  // namespace levee::rocks
