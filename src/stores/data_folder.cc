#include "stores/data_folder.h"

#include "base/text.h"
#include "engines/rocksdb/files/format_file.h"

namespace levee::stores {

Result<std::filesystem::path> full_path(const std::filesystem::path& folder) {
  if (folder.empty()) {
    return invalid("the data directory's name is empty");
  }

  std::error_code error;
  const std::filesystem::path path = weakly_canonical(absolute(folder), error);
  if (error || !is_utf8(path.string())) {
    return invalid("can't use the folder {}: {}", quote(folder.string()),
                   error ? error.message() : "its name isn't UTF-8");
  }
  return path.has_filename() ? path : path.parent_path();
}

bool is_store(const std::filesystem::path& folder) {
  std::error_code ignored;
  return exists(folder / "FORMAT", ignored);
}

std::filesystem::path ring_queue_marker(const std::filesystem::path& folder) {
  return folder / rocks::kRingQueueMarker;
}

}  // namespace levee::stores
