#include "engines/rocksdb/testing/fault_injecting_disk.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <span>

namespace levee::rocks {
namespace {

constexpr std::size_t kSectorBytes = 512;

// A sync of this directory is only recorded, not performed, which keeps hundreds of crashes quick.
class RecordedDirectory final : public rocksdb::FSDirectory {
 public:
  explicit RecordedDirectory(std::function<void()> on_sync) : on_sync_(std::move(on_sync)) {}

  rocksdb::IOStatus Fsync(const rocksdb::IOOptions& /*options*/,
                          rocksdb::IODebugContext* /*debug*/) override {
    on_sync_();
    return rocksdb::IOStatus::OK();
  }

  rocksdb::IOStatus Close(const rocksdb::IOOptions& /*options*/,
                          rocksdb::IODebugContext* /*debug*/) override {
    return rocksdb::IOStatus::OK();
  }

 private:
  std::function<void()> on_sync_;
};

}  // namespace

class FaultInjectingDisk::WritableFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  WritableFile(FaultInjectingDisk& disk, std::string path, std::shared_ptr<File> file,
               std::unique_ptr<rocksdb::FSWritableFile> real)
      : FSWritableFileOwnerWrapper(std::move(real)),
        disk_(disk),
        path_(std::move(path)),
        file_(std::move(file)),
        end_(file_->bytes.size()) {}

  Status Append(const rocksdb::Slice& bytes, Io options, Debug debug) override {
    if (is_out_of_space()) {
      return Status::NoSpace(path_);
    }
    disk_.change([&] {
      file_->bytes.replace(end_, bytes.size(), bytes.ToStringView());
      file_->synced = std::min(file_->synced, end_);
      end_ += bytes.size();
    });
    return target()->Append(bytes, options, debug);
  }

  Status Append(const rocksdb::Slice& bytes, Io options,
                const rocksdb::DataVerificationInfo& /*checksum*/, Debug debug) override {
    return Append(bytes, options, debug);
  }

  Status Sync(Io /*options*/, Debug /*debug*/) override {
    if (disk_.syncs_logs_ || !path_.ends_with(".log")) {
      disk_.change([&] { file_->synced = file_->bytes.size(); });
    }
    return Status::OK();
  }

  Status Fsync(Io options, Debug debug) override { return Sync(options, debug); }

 private:
  bool is_out_of_space() {
    const std::scoped_lock lock(disk_.mutex_);
    return disk_.full_suffix_ && path_.ends_with(*disk_.full_suffix_);
  }

  FaultInjectingDisk& disk_;
  const std::string path_;
  const std::shared_ptr<File> file_;
  std::size_t end_;  // Of what has been appended. A log's padding lies beyond it.
};

class FaultInjectingDisk::RandomRwFile final : public rocksdb::FSRandomRWFileOwnerWrapper {
 public:
  RandomRwFile(FaultInjectingDisk& disk, std::shared_ptr<File> file,
               std::unique_ptr<rocksdb::FSRandomRWFile> real)
      : FSRandomRWFileOwnerWrapper(std::move(real)), disk_(disk), file_(std::move(file)) {}

  Status Write(std::uint64_t offset, const rocksdb::Slice& bytes, Io options,
               Debug debug) override {
    disk_.change([&] {
      if (file_->synced == file_->bytes.size()) {
        file_->overwritten = file_->bytes;
      }
      file_->bytes.replace(offset, bytes.size(), bytes.ToStringView());
      file_->synced = std::min(file_->synced, offset);
    });
    return target()->Write(offset, bytes, options, debug);
  }

  Status Sync(Io /*options*/, Debug /*debug*/) override {
    disk_.change([&] { file_->synced = file_->bytes.size(); });
    return Status::OK();
  }

 private:
  FaultInjectingDisk& disk_;
  const std::shared_ptr<File> file_;
};

FaultInjectingDisk::FaultInjectingDisk(std::filesystem::path folder, const Image& image,
                                       const Options& options)
    : FileSystemWrapper(rocksdb::FileSystem::Default()),
      folder_(std::move(folder)),
      syncs_logs_(options.syncs_logs),
      random_(options.seed) {
  for (const auto& [name, bytes] : image) {
    const std::filesystem::path path = folder_ / name;
    create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << bytes;
    names_[path] = std::make_shared<File>(File{bytes, bytes.size()});
  }
  synced_names_ = names_;
}

void FaultInjectingDisk::cut_power_after(std::int64_t changes) {
  const std::scoped_lock lock(mutex_);
  changes_left_ = changes;
}

std::optional<FaultInjectingDisk::Image> FaultInjectingDisk::image_after_cut() const {
  const std::scoped_lock lock(mutex_);
  return image_after_cut_;
}

bool FaultInjectingDisk::has_power() const {
  const std::scoped_lock lock(mutex_);
  return !image_after_cut_;
}

void FaultInjectingDisk::run_out_of_space(std::optional<std::string> suffix) {
  const std::scoped_lock lock(mutex_);
  full_suffix_ = std::move(suffix);
}

FaultInjectingDisk::Status FaultInjectingDisk::NewWritableFile(
    Path path, const rocksdb::FileOptions& options, std::unique_ptr<rocksdb::FSWritableFile>* file,
    Debug debug) {
  std::ofstream(path, std::ios::trunc).close();
  change([&] { names_.erase(path); });
  return ReopenWritableFile(path, options, file, debug);
}

FaultInjectingDisk::Status FaultInjectingDisk::ReopenWritableFile(
    Path path, const rocksdb::FileOptions& options, std::unique_ptr<rocksdb::FSWritableFile>* file,
    Debug debug) {
  const Status status = target()->ReopenWritableFile(path, options, file, debug);
  if (status.ok()) {
    const std::scoped_lock lock(mutex_);
    const auto recorded = names_.try_emplace(path, std::make_shared<File>()).first;
    *file = std::make_unique<WritableFile>(*this, path, recorded->second, std::move(*file));
  }
  return status;
}

FaultInjectingDisk::Status FaultInjectingDisk::NewRandomRWFile(
    Path path, const rocksdb::FileOptions& options, std::unique_ptr<rocksdb::FSRandomRWFile>* file,
    Debug debug) {
  const Status status = target()->NewRandomRWFile(path, options, file, debug);
  if (status.ok()) {
    const std::scoped_lock lock(mutex_);
    const auto recorded = names_.try_emplace(path, std::make_shared<File>()).first;
    *file = std::make_unique<RandomRwFile>(*this, recorded->second, std::move(*file));
  }
  return status;
}

FaultInjectingDisk::Status FaultInjectingDisk::NewDirectory(
    Path path, Io /*options*/, std::unique_ptr<rocksdb::FSDirectory>* directory, Debug /*debug*/) {
  *directory = std::make_unique<RecordedDirectory>([this, path] { sync_directory(path); });
  return Status::OK();
}

FaultInjectingDisk::Status FaultInjectingDisk::DeleteFile(Path path, Io options, Debug debug) {
  change([&] { names_.erase(path); });
  return target()->DeleteFile(path, options, debug);
}

FaultInjectingDisk::Status FaultInjectingDisk::RenameFile(Path from, Path to, Io options,
                                                          Debug debug) {
  change([&] {
    if (auto renamed = names_.extract(from)) {
      names_[to] = std::move(renamed.mapped());
    }
  });
  return target()->RenameFile(from, to, options, debug);
}

FaultInjectingDisk::Status FaultInjectingDisk::LinkFile(Path from, Path to, Io options,
                                                        Debug debug) {
  change([&] { names_[to] = names_.at(from); });
  return target()->LinkFile(from, to, options, debug);
}

void FaultInjectingDisk::change(const std::function<void()>& make) {
  const std::scoped_lock lock(mutex_);
  if (!image_after_cut_ && changes_left_ && (*changes_left_)-- == 0) {
    image_after_cut_ = image_now();
  }
  if (!image_after_cut_) {
    make();
  }
}

void FaultInjectingDisk::sync_directory(const std::filesystem::path& directory) {
  const auto is_inside = [&](const Names::value_type& name) {
    return name.first.parent_path() == directory;
  };

  change([&] {
    std::erase_if(synced_names_, is_inside);
    std::ranges::copy_if(names_, std::inserter(synced_names_, synced_names_.end()), is_inside);
  });
}

// A disk may also have stored directory entries that were never synced.
FaultInjectingDisk::Image FaultInjectingDisk::image_now() {
  std::bernoulli_distribution keeps_unsynced_names(0.3);

  Image image;
  for (const auto& [path, file] : keeps_unsynced_names(random_) ? names_ : synced_names_) {
    image[path.lexically_relative(folder_)] = contents_after_cut(*file);
  }

  // Levee writes and syncs this file without going through this file system.
  if (std::ifstream format(folder_ / "FORMAT"); format) {
    std::getline(format, image["FORMAT"]);
  }
  return image;
}

std::string FaultInjectingDisk::contents_after_cut(const File& file) {
  const std::size_t unsynced = file.bytes.size() - file.synced;
  const std::array kept_bytes = {std::size_t{0}, random_() % (unsynced + 1), unsynced, unsynced};
  std::string contents = file.bytes.substr(0, file.synced + kept_bytes.at(random_() % 4));

  // Sectors reach the disk in any order.
  for (std::size_t begin = file.synced; begin < contents.size();) {
    const std::size_t end = std::min(contents.size(), (begin / kSectorBytes + 1) * kSectorBytes);
    const std::span sector = std::span(contents).subspan(begin, end - begin);

    const int fault = random_() % 6;
    if (fault == 0) {
      std::ranges::fill(sector, '\0');
    } else if (fault == 1) {
      std::ranges::generate(sector.subspan(random_() % sector.size()), std::ref(random_));
    } else if (fault == 2 && end <= file.overwritten.size()) {
      file.overwritten.copy(sector.data(), sector.size(), begin);
    }
    begin = end;
  }
  return contents;
}

}  // namespace levee::rocks
