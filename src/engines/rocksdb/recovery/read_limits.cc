#include "engines/rocksdb/recovery/read_limits.h"

#include <filesystem>

namespace levee::rocks {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOStatus;

class ReadLimitedFile final : public rocksdb::FSSequentialFileOwnerWrapper {
 public:
  ReadLimitedFile(std::unique_ptr<rocksdb::FSSequentialFile> file, std::uint64_t limit)
      : FSSequentialFileOwnerWrapper(std::move(file)), bytes_left_(limit) {}

  IOStatus Read(std::size_t size, const rocksdb::IOOptions& options, rocksdb::Slice* result,
                char* buffer, IODebugContext* debug) override {
    IOStatus status = target()->Read(std::min(size, bytes_left_), options, result, buffer, debug);
    bytes_left_ -= result->size();
    return status;
  }

 private:
  std::uint64_t bytes_left_;
};

class ReadLimitedFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  ReadLimitedFileSystem(const std::shared_ptr<rocksdb::FileSystem>& base, ReadLimits limits)
      : FileSystemWrapper(base), limits_(std::move(limits)) {}

  const char* Name() const override { return "levee.ReadLimitedFileSystem"; }

  IOStatus NewSequentialFile(const std::string& path, const rocksdb::FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             IODebugContext* debug) override {
    IOStatus status = target()->NewSequentialFile(path, options, file, debug);

    const auto limit = limits_.find(std::filesystem::path(path).filename());
    if (status.ok() && limit != limits_.end()) {
      *file = std::make_unique<ReadLimitedFile>(std::move(*file), limit->second);
    }
    return status;
  }

 private:
  const ReadLimits limits_;
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> with_read_limits(
    const std::shared_ptr<rocksdb::FileSystem>& base, ReadLimits limits) {
  return std::make_shared<ReadLimitedFileSystem>(base, std::move(limits));
}

}  // namespace levee::rocks
