#include "archive/files/unpacker.h"

#include <clocale>
#include <cstring>

#include <archive.h>
#include <archive_entry.h>

namespace levee::archive {
namespace {

constexpr std::size_t kReadBlockBytes = 256 << 10;

// libarchive converts names to the thread's locale, which in "C" loses all but ASCII.
class Utf8LocaleScope {
 public:
  Utf8LocaleScope() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(utf8);
  }

  Utf8LocaleScope(const Utf8LocaleScope&) = delete;
  ~Utf8LocaleScope() { uselocale(previous_); }

 private:
  locale_t previous_;
};

}  // namespace

Unpacker::Unpacker(std::int64_t max_expansion)
    : reader_(archive_read_new(), archive_read_free), max_expansion_(max_expansion) {
  // libarchive's own gzip filter doesn't check the checksum, so damage would pass as text.
  archive_read_support_filter_program_signature(reader_.get(), "gzip -d", "\x1f\x8b", 2);
  archive_read_support_filter_bzip2(reader_.get());
  archive_read_support_filter_xz(reader_.get());
  archive_read_support_filter_zstd(reader_.get());

  archive_read_support_format_zip(reader_.get());
  archive_read_support_format_tar(reader_.get());
  archive_read_support_format_raw(reader_.get());
  archive_read_support_format_empty(reader_.get());

  // Otherwise it stops at a tar's end mark, before the checksum of the compression around it.
  archive_read_set_format_option(reader_.get(), "tar", "read_concatenated_archives", "1");
}

Result<Unpacker> Unpacker::open(const std::string& path, std::int64_t max_expansion) {
  const Utf8LocaleScope locale;
  Unpacker unpacker(max_expansion);

  std::error_code ignored;
  unpacker.is_seekable_ = path != "-" && std::filesystem::is_regular_file(path, ignored);

  const char* name = path == "-" ? nullptr : path.c_str();
  if (archive_read_open_filename(unpacker.reader_.get(), name, kReadBlockBytes) < ARCHIVE_OK) {
    return unpacker.last_failure();
  }
  return unpacker;
}

Result<std::optional<std::string>> Unpacker::next_file() {
  const Utf8LocaleScope locale;

  while (true) {
    LEVEE_TRY(skip_rest_of_file());
    LEVEE_TRY(check_expansion());

    archive_entry* entry = nullptr;
    const int status = has_ended_ ? ARCHIVE_EOF : archive_read_next_header(reader_.get(), &entry);
    if (status == ARCHIVE_EOF) {
      return std::nullopt;
    }
    if (status < ARCHIVE_WARN || archive_entry_pathname(entry) == nullptr) {
      return last_failure();
    }

    is_in_file_ = true;
    file_state_ = {};
    if (archive_format(reader_.get()) == ARCHIVE_FORMAT_RAW) {
      has_ended_ = true;
      return "";
    }
    if (archive_entry_filetype(entry) == AE_IFREG) {
      return archive_entry_pathname(entry);
    }
  }
}

Result<std::string_view> Unpacker::read() {
  const void* bytes = nullptr;
  std::size_t count = 0;
  la_int64_t offset = 0;

  while (is_in_file_ && count == 0) {
    const int status = archive_read_data_block(reader_.get(), &bytes, &count, &offset);
    is_in_file_ = status == ARCHIVE_OK;
    has_ended_ |= status == ARCHIVE_FATAL;
    if (status < ARCHIVE_OK) {
      file_state_ = last_failure();
      return Failure(file_state_.error());
    }
  }

  const std::string_view block(static_cast<const char*>(bytes), count);
  output_bytes_ += count;
  if (output_lines_ <= kUncheckedLines) {
    output_lines_ += std::ranges::count(block, '\n');
  }

  LEVEE_TRY(check_expansion());
  return block;
}

Result<> Unpacker::verify_file() {
  const bool is_zip =
      (archive_format(reader_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP;
  if (!is_zip && !is_compressed()) {
    return {};
  }

  while (is_in_file_) {
    LEVEE_TRY(read());
  }
  return file_state_;
}

bool Unpacker::is_compressed() const {
  return archive_filter_count(reader_.get()) > 1;
}

std::uint64_t Unpacker::position() const {
  return archive_filter_bytes(reader_.get(), -1);
}

// Where libarchive can't seek past a file, it would expand all of it without a limit.
Result<> Unpacker::skip_rest_of_file() {
  const bool can_seek = is_seekable_ && !is_compressed();
  while (is_in_file_ && !can_seek && !has_ended_) {
    LEVEE_TRY(read());
  }
  return {};
}

Result<> Unpacker::check_expansion() const {
  const auto expanded =
      std::max<std::uint64_t>(output_bytes_, archive_filter_bytes(reader_.get(), 0));
  const bool is_large = expanded > kUncheckedBytes || output_lines_ > kUncheckedLines;

  if (is_large && expanded / max_expansion_ > position()) {
    return fail(Code::kResourceExhausted,
                "it expands to over {} times its size; if you trust it, raise --max-expansion",
                max_expansion_);
  }
  return {};
}

// libarchive reads ahead, so a small file shows its damage as early as when it is opened.
Failure Unpacker::last_failure() const {
  if (const int cause = archive_errno(reader_.get()); cause > 0 && cause != EILSEQ) {
    return invalid("can't read it: {}", std::strerror(cause));
  }

  const char* text = archive_error_string(reader_.get());
  return invalid("the file is damaged or cut short: {}", text != nullptr ? text : "it ends");
}

}  // namespace levee::archive
