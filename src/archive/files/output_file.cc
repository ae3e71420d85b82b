#include "archive/files/output_file.h"

#include <cstring>
#include <filesystem>

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <unistd.h>

namespace levee::archive {

namespace fs = std::filesystem;

namespace {

std::error_code sync_file(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int cause = descriptor >= 0 && fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  return {cause, std::generic_category()};
}

}  // namespace

OutputFile::OutputFile(const std::string& path)
    : path_(path), writer_(archive_write_new(), archive_write_free) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (path != "-" && (!fs::exists(status) || fs::is_regular_file(status))) {
    temporary_path_ = path + ".partial";
  }
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  fs::remove(temporary_path_, ignored);
}

Result<std::unique_ptr<OutputFile>> OutputFile::open(const std::string& path) {
  auto output = std::make_unique<OutputFile>(path);
  ::archive* writer = output->writer_.get();

  if (path.ends_with(".gz")) {
    archive_write_add_filter_gzip(writer);
  } else if (path.ends_with(".zst")) {
    archive_write_add_filter_zstd(writer);
  }
  archive_write_set_format_raw(writer);
  archive_write_set_bytes_in_last_block(writer, 1);  // Don't pad the end, as for a tape.

  const std::string& file = output->temporary_path_.empty() ? path : output->temporary_path_;
  const char* name = path == "-" ? nullptr : file.c_str();
  LEVEE_TRY(output->check(archive_write_open_filename(writer, name) == ARCHIVE_OK));

  // A file that only its owner could read stays so.
  std::error_code ignored;
  if (const fs::file_status replaced = fs::status(path, ignored); fs::is_regular_file(replaced)) {
    fs::permissions(output->temporary_path_, replaced.permissions(), ignored);
  }

  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  LEVEE_TRY(output->check(archive_write_header(writer, entry.get()) == ARCHIVE_OK));
  return output;
}

Result<> OutputFile::write(std::string_view bytes) {
  return check(bytes.empty() || archive_write_data(writer_.get(), bytes.data(), bytes.size()) > 0);
}

Result<> OutputFile::finish() {
  LEVEE_TRY(check(archive_write_close(writer_.get()) == ARCHIVE_OK));

  std::error_code error;
  if (!temporary_path_.empty()) {
    error = sync_file(temporary_path_);
  }
  if (!temporary_path_.empty() && !error) {
    fs::rename(temporary_path_, path_, error);
  }
  if (error) {
    return fail(Code::kUnavailable, "can't write {}: {}", path_, error.message());
  }
  return {};
}

Result<> OutputFile::check(bool succeeded) const {
  if (succeeded) {
    return {};
  }
  return fail(Code::kUnavailable, "can't write {}: {}", path_ == "-" ? "standard output" : path_,
              std::strerror(archive_errno(writer_.get())));
}

}  // namespace levee::archive
