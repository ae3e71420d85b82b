#include "engines/rocksdb/files/permissions.h"

#include <algorithm>

#include <spdlog/spdlog.h>

namespace levee::rocks {
namespace {

namespace fs = std::filesystem;

bool has_any(const fs::file_status& status, fs::perms wanted) {
  return exists(status) && (status.permissions() & wanted) != fs::perms::none;
}

// Does nothing, and returns false, unless all users can access the path.
bool restrict_to_owner(const fs::path& path, std::error_code& error) {
  std::error_code missing;
  if (!has_any(fs::status(path, missing), fs::perms::others_all)) {
    return false;
  }
  permissions(path, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove, error);
  return true;
}

void restrict_tree_to_owner(const fs::path& path) {
  std::error_code error;
  if (!restrict_to_owner(path, error)) {
    return;
  }
  if (error) {
    spdlog::warn("every user can read {}, and that can't be changed: {}", path.string(),
                 error.message());
    return;
  }

  for (fs::directory_iterator entry(path, error); entry != end(entry); entry.increment(error)) {
    if (!entry->is_symlink(error)) {
      restrict_tree_to_owner(entry->path());
    }
  }
}

}  // namespace

void make_private(const fs::path& folder, std::initializer_list<std::string_view> own_names) {
  std::error_code ignored;
  bool is_shared = has_any(fs::status(folder, ignored), fs::perms::sticky_bit);

  for (fs::directory_iterator entry(folder, ignored); entry != end(entry);
       entry.increment(ignored)) {
    if (std::ranges::count(own_names, entry->path().filename().string()) > 0) {
      restrict_tree_to_owner(entry->path());
    } else {
      is_shared = true;
    }
  }

  // This can fail on a mounted volume that another user owns. Its contents are private by now.
  if (!is_shared) {
    restrict_to_owner(folder, ignored);
  }
}

}  // namespace levee::rocks
