#include "stores/search_folder.h"

#include <fstream>

#include "base/random.h"
#include "engines/rocksdb/files/format_file.h"

namespace levee::stores {
namespace {

std::filesystem::path lineage_file(const std::filesystem::path& data) {
  return search_folder(data) / "LINEAGE";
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
  std::error_code error;
  const std::uintmax_t removed = remove_all(search_folder(data), error);
  if (error) {
    return fail(Code::kUnavailable, "can't remove {}: {}", search_folder(data).string(),
                error.message());
  }
  return removed > 0 ? rocks::sync_folder(data) : Result<>();
}

Result<> invalidate_search_index(const std::filesystem::path& data) {
  if (!has_external_index(data)) {
    return remove_search_folder(data);
  }
  LEVEE_TRY(write_new_lineage(data));
  return {};
}

}  // namespace levee::stores
