#include "archive/files/file_names.h"

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace levee::archive {

namespace fs = std::filesystem;

namespace {

bool has_extension(const fs::path& path, std::initializer_list<std::string_view> extensions) {
  return std::ranges::count(extensions, absl::AsciiStrToLower(path.extension().string())) > 0;
}

std::optional<std::uint16_t> part_number_in(std::string_view mark) {
  constexpr std::string_view kPart = "part ";
  constexpr std::string_view kOf = " of ";

  if (mark.starts_with(kPart)) {
    return parse_number<std::uint16_t>(mark.substr(kPart.size()));
  }
  return mark.contains(kOf) ? parse_number<std::uint16_t>(mark.substr(0, mark.find(kOf)))
                            : std::nullopt;
}

}  // namespace

fs::path uncompressed_name(fs::path path) {
  return has_extension(path, {".gz", ".zst", ".xz", ".bz2"}) ? path.replace_extension() : path;
}

bool is_named_as_table(const fs::path& path) {
  return has_extension(path, {".csv", ".tsv"});
}

bool is_named_as_workbook(const fs::path& path) {
  return has_extension(path, {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers"});
}

bool is_named_as_json(const fs::path& path) {
  return has_extension(path, {".json"});
}

bool is_named_as_text(const fs::path& path) {
  return is_named_as_table(path) || has_extension(path, {".json", ".jsonl", ".ndjson", ".txt"});
}

bool is_worth_opening(const fs::path& path) {
  const fs::path name = uncompressed_name(path.filename());
  const bool is_added_by_macos = name.string().starts_with("._");
  return !is_added_by_macos && (is_named_as_text(name) || is_named_as_workbook(name) ||
                                has_extension(name, {".zip", ".tar", ".tgz"}));
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  const auto [in_path, in_folder] =
      std::mismatch(path.begin(), path.end(), folder.begin(), folder.end());
  return in_folder == folder.end() && in_path != path.end();
}

PartName PartName::of(const std::string& name) {
  constexpr std::string_view kOpening = " [";

  const std::size_t start = name.rfind(kOpening);
  const std::size_t end = name.find(']', start);
  if (end == std::string::npos) {
    return {name};
  }

  const std::size_t mark = start + kOpening.size();
  const std::optional<std::uint16_t> number = part_number_in(name.substr(mark, end - mark));
  return number ? PartName{name.substr(0, start) + name.substr(end + 1), *number} : PartName{name};
}

}  // namespace levee::archive
