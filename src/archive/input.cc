#include "archive/input.h"

#include <cstring>
#include <filesystem>

#include <archive.h>

namespace levee::archive {
namespace {

constexpr std::size_t kReadBlockBytes = 256 << 10;

Failure damage(::archive* reader) {
  const char* text = archive_error_string(reader);
  return invalid("the file is damaged or cut short here: {}", text != nullptr ? text : "it ends");
}

}  // namespace

Input::Input() : reader_(archive_read_new(), archive_read_free) {
  // libarchive's own gzip filter doesn't check the checksum, so damage would pass as text.
  archive_read_support_filter_program_signature(reader_.get(), "gzip -d", "\x1f\x8b", 2);
  archive_read_support_filter_zstd(reader_.get());
  archive_read_support_format_raw(reader_.get());
  archive_read_support_format_empty(reader_.get());
}

Result<Input> Input::open(const std::string& path) {
  Input input;
  ::archive* reader = input.reader_.get();

  std::error_code error;
  if (path != "-") {
    const std::uint64_t size = std::filesystem::file_size(path, error);
    if (error && error != std::errc::not_supported) {
      return invalid("can't read it: {}", error.message());
    }
    input.size_ = error ? std::nullopt : std::optional(size);
  }

  archive_entry* entry = nullptr;
  int status =
      archive_read_open_filename(reader, path == "-" ? nullptr : path.c_str(), kReadBlockBytes);
  if (status == ARCHIVE_OK) {
    status = archive_read_next_header(reader, &entry);
  }
  if (status < ARCHIVE_OK) {
    const int cause = archive_errno(reader);
    return cause > 0 && cause != EILSEQ ? invalid("can't read it: {}", std::strerror(cause))
                                        : damage(reader);
  }

  input.is_empty_ = status == ARCHIVE_EOF;
  return input;
}

Result<std::string_view> Input::read() {
  const void* bytes = nullptr;
  std::size_t count = 0;
  la_int64_t offset = 0;

  const int status =
      is_empty_ ? ARCHIVE_EOF : archive_read_data_block(reader_.get(), &bytes, &count, &offset);
  if (status < ARCHIVE_OK) {
    return damage(reader_.get());
  }
  return std::string_view(static_cast<const char*>(bytes), count);
}

std::uint64_t Input::position() const {
  return archive_filter_bytes(reader_.get(), -1);
}

}  // namespace levee::archive
