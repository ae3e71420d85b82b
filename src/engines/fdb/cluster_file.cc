#include "engines/fdb/cluster_file.h"

#include <sstream>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"

namespace levee::fdb {
namespace {

namespace fs = std::filesystem;

// The client writes a new file beside the old one, gives it the old one's owner and group, and
// renames it. So the right to write the file itself is not enough.
bool can_rewrite(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0 ||
      faccessat(AT_FDCWD, absolute(file).parent_path().c_str(), W_OK, AT_EACCESS) != 0) {
    return false;
  }

  const bool is_in_group = status.st_gid == getegid() || group_member(status.st_gid) != 0;
  return geteuid() == 0 || (status.st_uid == geteuid() && is_in_group);
}

}  // namespace

Result<fs::path> rewritable_cluster_file(const fs::path& file, const fs::path& fallback_folder) {
  const std::string text = LEVEE_TRY(read_small_file("the cluster file", file));
  if (can_rewrite(file)) {
    return file;
  }

  fs::path copy =
      fallback_folder / fmt::format("{:016x}.cluster", XXH3_64bits(text.data(), text.size()));

  // A loss of power can leave a new copy empty.
  std::error_code error;
  if (const std::uintmax_t size = file_size(copy, error); !error && size > 0) {
    return copy;
  }

  create_directories(fallback_folder, error);
  if (!error) {
    copy_file(file, copy, fs::copy_options::overwrite_existing, error);
  }
  if (!error) {
    permissions(copy, fs::perms::owner_read | fs::perms::owner_write, error);
  }
  if (error) {
    return fail(Code::kUnavailable,
                "FoundationDB must be able to rewrite its cluster file, and Levee can neither "
                "rewrite {} nor copy it to {}: {}",
                file.string(), fallback_folder.string(), error.message());
  }
  return copy;
}

// Apart from comments, the file has one line: DESCRIPTION:ID@HOST:PORT[:tls],HOST:PORT[:tls],...
Result<Address> first_coordinator(const fs::path& file) {
  std::istringstream lines(LEVEE_TRY(read_small_file("the cluster file", file)));

  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (!line.starts_with('#') && line.contains('@')) {
      std::string_view first = std::string_view(line).substr(line.find('@') + 1);
      first = first.substr(0, std::min(first.find_first_of(",( \r"), first.find(":tls")));
      return Address::parse("a coordinator", first);
    }
  }
  return invalid("the cluster file {} lists no coordinator", file.string());
}

}  // namespace levee::fdb
