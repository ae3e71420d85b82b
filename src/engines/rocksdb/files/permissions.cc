#include "engines/rocksdb/files/permissions.h"

#include <algorithm>

#include <spdlog/spdlog.h>

namespace levee::rocks {
namespace {

namespace fs = std::filesystem;

bool has_any(const fs::file_status& status, fs::perms wanted) {
  return exists(status) && (status.permissions() & wanted) != fs::perms::none;
}

// Returns whether every user could reach it.
bool shut_others_out(const fs::path& path, std::error_code& error) {
  std::error_code missing;
  if (!has_any(fs::status(path, missing), fs::perms::others_all)) {
    return false;
  }
  permissions(path, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove, error);
  return true;
}

void shut_others_out_below(const fs::path& path) {
  std::error_code error;
  if (!shut_others_out(path, error)) {
    return;
  }
  if (error) {
    spdlog::warn("every user can read {}, and that can't be changed: {}", path.string(),
                 error.message());
    return;
  }

  for (fs::directory_iterator entry(path, error); entry != end(entry); entry.increment(error)) {
    if (!entry->is_symlink(error)) {
      shut_others_out_below(entry->path());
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
      shut_others_out_below(entry->path());
    } else {
      is_shared = true;
    }
  }

  // This can fail on a mounted volume that is somebody else's. What it holds is private by now.
  if (!is_shared) {
    shut_others_out(folder, ignored);
  }
}

}  // namespace levee::rocks
