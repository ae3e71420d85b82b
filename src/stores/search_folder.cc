#include "stores/search_folder.h"

#include <algorithm>
#include <array>
#include <fstream>

#include <unistd.h>

#include "base/random.h"
#include "engines/rocksdb/files/format_file.h"

namespace levee::stores {
namespace {

std::filesystem::path lineage_file(const std::filesystem::path& data) {
  return search_folder(data) / "LINEAGE";
}

// The lineage, and the files of the embedded index: see engines/tantivy/index/folder.rs.
bool is_search_file(const std::filesystem::path& file) {
  constexpr std::size_t kUuidDigits = 32;
  constexpr std::array kNames = {"LINEAGE", "LINEAGE.new", "manifest", "manifest.next"};
  constexpr std::array kExtensions = {".term",      ".idx",   ".pos",  ".fast",
                                      ".fieldnorm", ".store", ".alive"};

  const std::string stem = file.stem().string();
  const bool has_uuid =
      stem.size() == kUuidDigits && stem.find_first_not_of("0123456789abcdef") == std::string::npos;
  return has_uuid ? std::ranges::count(kExtensions, file.extension().string()) > 0
                  : std::ranges::count(kNames, file.filename().string()) > 0;
}

Result<std::uint64_t> write_new_lineage(const std::filesystem::path& data) {
  const std::uint64_t lineage = random_number();
  LEVEE_TRY(rocks::replace_file(lineage_file(data), fmt::format("{}\n", lineage)));
  return lineage;
}

}  // namespace

std::filesystem::path search_folder(const std::filesystem::path& data) {
  return data / "search";
}

bool has_external_index(const std::filesystem::path& data) {
  std::error_code ignored;
  return exists(lineage_file(data), ignored);
}

Result<std::uint64_t> read_or_create_lineage(const std::filesystem::path& data) {
  if (std::uint64_t lineage = 0; std::ifstream(lineage_file(data)) >> lineage) {
    return lineage;
  }

  LEVEE_TRY(remove_search_folder(data));
  LEVEE_TRY(rocks::create_folder(search_folder(data)));
  return write_new_lineage(data);
}

Result<> remove_search_folder(const std::filesystem::path& data) {
  const std::filesystem::path folder = search_folder(data);
  std::error_code error;
  if (!is_directory(folder, error)) {
    return {};
  }

  for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);) {
    if (is_search_file(entry->path())) {
      std::filesystem::remove(entry->path(), error);
    }
    if (!error) {
      entry.increment(error);
    }
  }
  if (error) {
    return fail(Code::kUnavailable, "can't remove the search index in {}: {}", folder.string(),
                error.message());
  }

  // This leaves a folder that holds anything else, or that is a link or a mount point.
  return rocks::sync_folder(rmdir(folder.c_str()) == 0 ? data : folder);
}

Result<> invalidate_search_index(const std::filesystem::path& data) {
  if (!has_external_index(data)) {
    return remove_search_folder(data);
  }
  LEVEE_TRY(write_new_lineage(data));
  return {};
}

}  // namespace levee::stores
