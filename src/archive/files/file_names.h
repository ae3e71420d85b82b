#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

// What an import can tell of a file before it opens it.
namespace levee::archive {

// Without .gz and the like.
std::filesystem::path uncompressed_name(std::filesystem::path path);

bool is_named_as_table(const std::filesystem::path& path);
bool is_named_as_workbook(const std::filesystem::path& path);
bool is_named_as_json(const std::filesystem::path& path);  // One document, and not JSON Lines.
bool is_named_as_text(const std::filesystem::path& path);

// Whether it is named as text, a workbook or an archive, compressed or not.
bool is_worth_opening(const std::filesystem::path& path);

// Whether `path` lies below `folder`. Both must be in normal form.
bool is_inside(const std::filesystem::path& path, const std::filesystem::path& folder);

// DiscordChatExporter marks the parts of an export with " [part 2]", and once did with " [2 of 3]".
struct PartName {
  static PartName of(const std::string& name);

  std::string whole;  // The name without its mark.
  std::int64_t number = 1;
};

}  // namespace levee::archive
