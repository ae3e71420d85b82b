#include "base/file.h"

#include <cstdio>
#include <cstring>

#include "base/text.h"

namespace levee {

Result<std::string> read_small_file(std::string_view flag, const std::string& path) {
  constexpr std::size_t kMaxBytes = 4 << 20;

  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  std::string bytes(kMaxBytes + 1, '\0');
  const std::size_t size = file ? std::fread(bytes.data(), 1, bytes.size(), file.get()) : 0;

  if (!file || std::ferror(file.get()) != 0) {
    return invalid("can't read {} {}: {}", flag, quote(path), std::strerror(errno));
  }
  if (size > kMaxBytes) {
    return invalid("{} {} is over {} MiB", flag, quote(path), kMaxBytes >> 20);
  }

  // Editors on Windows put a byte-order mark first. It must not become part of a key.
  std::string_view text(bytes.data(), size);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return invalid("{} {} is in UTF-16: save it as UTF-8", flag, quote(path));
  }
  if (constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf"; text.starts_with(kUtf8Mark)) {
    text.remove_prefix(kUtf8Mark.size());
  }
  return std::string(text);
}

Result<ScratchFolder> ScratchFolder::create(std::string_view name_prefix) {
  std::error_code error;
  std::string path =
      std::filesystem::temp_directory_path(error) / fmt::format("{}-XXXXXX", name_prefix);
  if (error || mkdtemp(path.data()) == nullptr) {
    return fail(Code::kUnavailable, "can't make a temporary folder: {}; TMPDIR sets its place",
                error ? error.message() : std::strerror(errno));
  }
  return ScratchFolder(path);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace levee
