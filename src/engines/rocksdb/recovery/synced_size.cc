#include "engines/rocksdb/recovery/synced_size.h"

#include <xxhash.h>

#include "base/bytes.h"
#include "engines/rocksdb/recovery/file_names.h"

namespace levee::rocks {
namespace {

namespace fs = std::filesystem;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

// A size file's name has this prefix and suffix, and lacks the log's extension, so that no pattern
// such as *.log or MANIFEST* matches it.
constexpr std::string_view kPrefix = "synced-";
constexpr std::string_view kSuffix = ".size";

bool has_size_file(const fs::path& file) {
  const std::string name = file.filename();
  return log_number(name) || is_manifest(name);
}

fs::path size_file_of(const fs::path& file) {
  return file.parent_path() / fmt::format("{}{}{}", kPrefix, file.stem().string(), kSuffix);
}

// Returns the names of the logs and manifests that have a size file.
std::vector<std::string> names_with_size_file(rocksdb::FileSystem& disk, const fs::path& files) {
  std::vector<std::string> children;
  disk.GetChildren(files, {}, &children, nullptr).PermitUncheckedError();

  std::vector<std::string> names;
  for (const std::string& child : children) {
    if (child.starts_with(kPrefix) && child.ends_with(kSuffix)) {
      const std::string stem = fs::path(child.substr(kPrefix.size())).stem();
      names.push_back(is_manifest(stem) ? stem : stem + ".log");
    }
  }
  return names;
}

std::string encode_size(std::int64_t size) {
  ByteWriter writer;
  writer.ascending(size);
  const std::uint64_t checksum = XXH3_64bits(writer.view().data(), writer.view().size());
  return writer.ascending(static_cast<std::int64_t>(checksum)).take();
}

class SizeRecordingLog final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  SizeRecordingLog(std::unique_ptr<rocksdb::FSWritableFile> log,
                   std::unique_ptr<rocksdb::FSRandomRWFile> size_file, bool syncs_size_file)
      : FSWritableFileOwnerWrapper(std::move(log)),
        size_file_(std::move(size_file)),
        syncs_size_file_(syncs_size_file) {}

  IOStatus Append(const rocksdb::Slice& bytes, const IOOptions& options,
                  IODebugContext* debug) override {
    appended_ += static_cast<std::int64_t>(bytes.size());
    return record_failure(target()->Append(bytes, options, debug));
  }

  IOStatus Append(const rocksdb::Slice& bytes, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*checksum*/,
                  IODebugContext* debug) override {
    return Append(bytes, options, debug);
  }

  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    const std::int64_t size = appended_;
    IOStatus status = record_failure(target()->Sync(options, debug));

    // After a failure the log may end inside a record, and RocksDB begins another.
    if (has_failed_) {
      return status;
    }
    status = size_file_->Write(0, encode_size(size), options, debug);
    return status.ok() && syncs_size_file_ ? size_file_->Sync(options, debug) : status;
  }

 private:
  IOStatus record_failure(IOStatus status) {
    if (!status.ok()) {
      has_failed_ = true;
    }
    return status;
  }

  const std::unique_ptr<rocksdb::FSRandomRWFile> size_file_;
  const bool syncs_size_file_;
  std::atomic<std::int64_t> appended_ = 0;
  std::atomic<bool> has_failed_ = false;
};

class SizeRecordingFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "levee.SizeRecordingFileSystem"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (!status.ok() || !has_size_file(path)) {
      return status;
    }

    // A manifest's size file is synced too. That is cheap, since a manifest is seldom written, and
    // its size must be exact: several records share one sync, so nothing else tells records that a
    // loss of power tore from records that were damaged later.
    const bool is_exact = is_manifest(fs::path(path).filename().string());

    std::unique_ptr<rocksdb::FSRandomRWFile> size_file;
    status = create_size_file(size_file_of(path), is_exact, size_file);
    if (status.ok()) {
      *file = std::make_unique<SizeRecordingLog>(std::move(*file), std::move(size_file), is_exact);
    }
    return status;
  }

  IOStatus DeleteFile(const std::string& path, const IOOptions& options,
                      IODebugContext* debug) override {
    if (has_size_file(path)) {
      target()->DeleteFile(size_file_of(path), options, debug).PermitUncheckedError();
    }
    return target()->DeleteFile(path, options, debug);
  }

 private:
  // Also syncs the folder, so that no loss of power leaves a size file without its log's entry.
  IOStatus create_size_file(const fs::path& path, bool syncs,
                            std::unique_ptr<rocksdb::FSRandomRWFile>& opened) {
    std::unique_ptr<rocksdb::FSDirectory> folder;
    IOStatus status = WriteStringToFile(target(), encode_size(0), path, syncs);
    if (status.ok()) {
      status = target()->NewDirectory(path.parent_path(), {}, &folder, nullptr);
    }
    if (status.ok()) {
      status = folder->Fsync({}, nullptr);
    }
    return status.ok() ? target()->NewRandomRWFile(path, {}, &opened, nullptr) : status;
  }
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> with_size_files(
    const std::shared_ptr<rocksdb::FileSystem>& base) {
  return std::make_shared<SizeRecordingFileSystem>(base);
}

std::map<std::string, std::uint64_t> read_synced_sizes(rocksdb::FileSystem& disk,
                                                       const fs::path& files) {
  std::map<std::string, std::uint64_t> sizes;
  for (const std::string& name : names_with_size_file(disk, files)) {
    std::string bytes;
    ReadFileToString(&disk, size_file_of(files / name), &bytes).PermitUncheckedError();

    if (const std::int64_t size = ByteReader(bytes).ascending(); bytes == encode_size(size)) {
      sizes.emplace(name, size);
    }
  }
  return sizes;
}

void remove_stale_size_files(rocksdb::FileSystem& disk, const fs::path& files) {
  for (const std::string& name : names_with_size_file(disk, files)) {
    if (disk.FileExists(files / name, {}, nullptr).IsNotFound()) {
      disk.DeleteFile(size_file_of(files / name), {}, nullptr).PermitUncheckedError();
    }
  }
}

}  // namespace levee::rocks
