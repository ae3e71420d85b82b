#include "engines/rocksdb/recovery/log_padding.h"

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>

#include "engines/rocksdb/recovery/file_names.h"

namespace levee::rocks {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

// One sync has to write this much more, and the requests that share it wait for that.
constexpr std::size_t kPaddingBytes = 256 << 10;

// Padding doubles the bytes that are written, which pays only if many syncs share it. So it follows
// only a run of small appends. Between a flood's large ones, it would slow down the quiet tenants.
constexpr std::size_t kMaxSmallAppendBytes = kPaddingBytes / 16;
constexpr std::size_t kSmallBytesBeforePadding = 32 << 10;

using UnpaddedSize = std::atomic<std::uint64_t>;

class PaddedLog final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  PaddedLog(std::unique_ptr<rocksdb::FSWritableFile> log,
            std::unique_ptr<rocksdb::FSRandomRWFile> same_log, std::shared_ptr<UnpaddedSize> size)
      : FSWritableFileOwnerWrapper(std::move(log)),
        same_log_(std::move(same_log)),
        size_(std::move(size)) {}

  IOStatus Append(const rocksdb::Slice& bytes, const IOOptions& options,
                  IODebugContext* debug) override {
    IOStatus status = target()->Append(bytes, options, debug);
    const std::uint64_t end = *size_ += bytes.size();

    if (bytes.size() > kMaxSmallAppendBytes) {
      pad_from_ = std::max(pad_from_, end + kSmallBytesBeforePadding);
    } else if (status.ok() && end >= pad_from_) {
      // A failure to pad only makes the next syncs slower.
      static const std::string kZeros(kPaddingBytes, '\0');
      same_log_->Write(end, kZeros, options, debug).PermitUncheckedError();
      pad_from_ = end + kPaddingBytes;
    }
    return status;
  }

  IOStatus Append(const rocksdb::Slice& bytes, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*checksum*/,
                  IODebugContext* debug) override {
    return Append(bytes, options, debug);
  }

 private:
  const std::unique_ptr<rocksdb::FSRandomRWFile> same_log_;
  const std::shared_ptr<UnpaddedSize> size_;
  std::uint64_t pad_from_ = kSmallBytesBeforePadding;
};

class LogPaddingFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "levee.LogPaddingFileSystem"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    const std::optional<std::uint64_t> number = number_of_log(path);
    if (!status.ok() || !number) {
      return status;
    }

    std::unique_ptr<rocksdb::FSRandomRWFile> same_log;
    status = target()->NewRandomRWFile(path, {}, &same_log, debug);
    if (status.ok()) {
      *file = std::make_unique<PaddedLog>(std::move(*file), std::move(same_log), track(*number));
    }
    return status;
  }

  // A backup copies this much of a log, and must not get the writes that replace its padding.
  IOStatus GetFileSize(const std::string& path, const IOOptions& options, std::uint64_t* size,
                       IODebugContext* debug) override {
    IOStatus status = target()->GetFileSize(path, options, size, debug);
    if (const std::optional<std::uint64_t> number = number_of_log(path); number && status.ok()) {
      *size = std::min(*size, unpadded_size(*number).value_or(*size));
    }
    return status;
  }

 private:
  static std::optional<std::uint64_t> number_of_log(const std::filesystem::path& path) {
    return log_number(path.filename().string());
  }

  std::shared_ptr<UnpaddedSize> track(std::uint64_t number) {
    auto size = std::make_shared<UnpaddedSize>();

    const std::scoped_lock lock(mutex_);
    std::erase_if(open_logs_, [](const auto& log) { return log.second.expired(); });
    open_logs_[number] = size;
    return size;
  }

  // Absent unless the log is open.
  std::optional<std::uint64_t> unpadded_size(std::uint64_t number) {
    const std::scoped_lock lock(mutex_);
    const auto log = open_logs_.find(number);
    const std::shared_ptr<UnpaddedSize> size =
        log == open_logs_.end() ? nullptr : log->second.lock();
    return size ? std::optional(size->load()) : std::nullopt;
  }

  std::mutex mutex_;
  std::map<std::uint64_t, std::weak_ptr<UnpaddedSize>> open_logs_;
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> with_padded_logs(
    const std::shared_ptr<rocksdb::FileSystem>& base) {
  return std::make_shared<LogPaddingFileSystem>(base);
}

}  // namespace levee::rocks
