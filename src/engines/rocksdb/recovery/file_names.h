#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text.h"

// Recognises RocksDB's files by their names.
namespace levee::rocks {

// This file names the manifest that is in use.
inline constexpr std::string_view kCurrentFile = "CURRENT";

inline bool is_manifest(std::string_view name) {
  const auto [kind, number] = cut_at(name, '-');
  return kind == "MANIFEST" && parse_number<std::uint64_t>(number);
}

// Returns nothing unless the name is that of a write-ahead log.
inline std::optional<std::uint64_t> log_number(std::string_view name) {
  const auto [number, extension] = cut_at(name, '.');
  return extension == "log" ? parse_number<std::uint64_t>(number) : std::nullopt;
}

inline bool is_table_file(std::string_view name) {
  const auto [number, extension] = cut_at(name, '.');
  return extension == "sst" && parse_number<std::uint64_t>(number);
}

}  // namespace levee::rocks
