#include "engines/rocksdb/recovery/read_limits.h"

#include <filesystem>

namespace levee::rocks {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOStatus;

class ShortenedFile final : public rocksdb::FSSequentialFileOwnerWrapper {
 public:
  ShortenedFile(std::unique_ptr<rocksdb::FSSequentialFile> whole, std::uint64_t limit)
      : FSSequentialFileOwnerWrapper(std::move(whole)), bytes_left_(limit) {}

  IOStatus Read(std::size_t size, const rocksdb::IOOptions& options, rocksdb::Slice* result,
                char* buffer, IODebugContext* debug) override {
    IOStatus status = target()->Read(std::min(size, bytes_left_), options, result, buffer, debug);
    bytes_left_ -= result->size();
    return status;
  }

 private:
  std::uint64_t bytes_left_;
};

class ShortenedFiles final : public rocksdb::FileSystemWrapper {
 public:
  ShortenedFiles(const std::shared_ptr<rocksdb::FileSystem>& plain, ReadLimits limits)
      : FileSystemWrapper(plain), limits_(std::move(limits)) {}

  const char* Name() const override { return "levee.ShortenedFiles"; }

  IOStatus NewSequentialFile(const std::string& path, const rocksdb::FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             IODebugContext* debug) override {
    IOStatus status = target()->NewSequentialFile(path, options, file, debug);

    const auto limit = limits_.find(std::filesystem::path(path).filename());
    if (status.ok() && limit != limits_.end()) {
      *file = std::make_unique<ShortenedFile>(std::move(*file), limit->second);
    }
    return status;
  }

 private:
  const ReadLimits limits_;
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> with_read_limits(
    const std::shared_ptr<rocksdb::FileSystem>& plain, ReadLimits limits) {
  return std::make_shared<ShortenedFiles>(plain, std::move(limits));
}

}  // namespace levee::rocks
