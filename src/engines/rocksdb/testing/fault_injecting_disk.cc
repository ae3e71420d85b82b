#include "engines/rocksdb/testing/fault_injecting_disk.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <span>

namespace levee::rocks {
namespace {

constexpr std::size_t kSectorBytes = 512;

// Its sync is only recorded, which is also what keeps hundreds of crashes quick.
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

class FragileDisk::Writer final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  Writer(FragileDisk& disk, std::string path, std::shared_ptr<File> file,
         std::unique_ptr<rocksdb::FSWritableFile> real)
      : FSWritableFileOwnerWrapper(std::move(real)),
        disk_(disk),
        path_(std::move(path)),
        file_(std::move(file)) {}

  Status Append(const rocksdb::Slice& bytes, Io options, Debug debug) override {
    if (is_out_of_space()) {
      return Status::NoSpace(path_);
    }
    disk_.change([&] { file_->bytes += bytes.ToStringView(); });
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
    return disk_.full_for_ && path_.ends_with(*disk_.full_for_);
  }

  FragileDisk& disk_;
  const std::string path_;
  const std::shared_ptr<File> file_;
};

class FragileDisk::Overwriter final : public rocksdb::FSRandomRWFileOwnerWrapper {
 public:
  Overwriter(FragileDisk& disk, std::shared_ptr<File> file,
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
  FragileDisk& disk_;
  const std::shared_ptr<File> file_;
};

FragileDisk::FragileDisk(std::filesystem::path folder, const Image& image, const Options& options)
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

void FragileDisk::cut_power_after(std::int64_t changes) {
  const std::scoped_lock lock(mutex_);
  changes_left_ = changes;
}

std::optional<FragileDisk::Image> FragileDisk::what_was_left() const {
  const std::scoped_lock lock(mutex_);
  return left_;
}

bool FragileDisk::has_power() const {
  const std::scoped_lock lock(mutex_);
  return !left_;
}

void FragileDisk::run_out_of_space(std::optional<std::string> ending) {
  const std::scoped_lock lock(mutex_);
  full_for_ = std::move(ending);
}

FragileDisk::Status FragileDisk::NewWritableFile(Path path, const rocksdb::FileOptions& options,
                                                 std::unique_ptr<rocksdb::FSWritableFile>* file,
                                                 Debug debug) {
  std::ofstream(path, std::ios::trunc).close();
  change([&] { names_.erase(path); });
  return ReopenWritableFile(path, options, file, debug);
}

FragileDisk::Status FragileDisk::ReopenWritableFile(Path path, const rocksdb::FileOptions& options,
                                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                                    Debug debug) {
  const Status status = target()->ReopenWritableFile(path, options, file, debug);
  if (status.ok()) {
    const std::scoped_lock lock(mutex_);
    const auto recorded = names_.try_emplace(path, std::make_shared<File>()).first;
    *file = std::make_unique<Writer>(*this, path, recorded->second, std::move(*file));
  }
  return status;
}

FragileDisk::Status FragileDisk::NewRandomRWFile(Path path, const rocksdb::FileOptions& options,
                                                 std::unique_ptr<rocksdb::FSRandomRWFile>* file,
                                                 Debug debug) {
  const Status status = target()->NewRandomRWFile(path, options, file, debug);
  if (status.ok()) {
    const std::scoped_lock lock(mutex_);
    const auto recorded = names_.try_emplace(path, std::make_shared<File>()).first;
    *file = std::make_unique<Overwriter>(*this, recorded->second, std::move(*file));
  }
  return status;
}

FragileDisk::Status FragileDisk::NewDirectory(Path path, Io /*options*/,
                                              std::unique_ptr<rocksdb::FSDirectory>* directory,
                                              Debug /*debug*/) {
  *directory = std::make_unique<RecordedDirectory>([this, path] { sync_directory(path); });
  return Status::OK();
}

FragileDisk::Status FragileDisk::DeleteFile(Path path, Io options, Debug debug) {
  change([&] { names_.erase(path); });
  return target()->DeleteFile(path, options, debug);
}

FragileDisk::Status FragileDisk::RenameFile(Path from, Path to, Io options, Debug debug) {
  change([&] {
    if (auto renamed = names_.extract(from)) {
      names_[to] = std::move(renamed.mapped());
    }
  });
  return target()->RenameFile(from, to, options, debug);
}

FragileDisk::Status FragileDisk::LinkFile(Path from, Path to, Io options, Debug debug) {
  change([&] { names_[to] = names_.at(from); });
  return target()->LinkFile(from, to, options, debug);
}

void FragileDisk::change(const std::function<void()>& make) {
  const std::scoped_lock lock(mutex_);
  if (!left_ && changes_left_ && (*changes_left_)-- == 0) {
    left_ = image_now();
  }
  if (!left_) {
    make();
  }
}

void FragileDisk::sync_directory(const std::filesystem::path& directory) {
  const auto is_inside = [&](const Names::value_type& name) {
    return name.first.parent_path() == directory;
  };

  change([&] {
    std::erase_if(synced_names_, is_inside);
    std::ranges::copy_if(names_, std::inserter(synced_names_, synced_names_.end()), is_inside);
  });
}

// A disk may also have got further with the names than it was told to.
FragileDisk::Image FragileDisk::image_now() {
  std::bernoulli_distribution got_further(0.3);

  Image image;
  for (const auto& [path, file] : got_further(random_) ? names_ : synced_names_) {
    image[path.lexically_relative(folder_)] = remains_of(*file);
  }

  // Levee writes and syncs this one by itself.
  if (std::ifstream format(folder_ / "FORMAT"); format) {
    std::getline(format, image["FORMAT"]);
  }
  return image;
}

std::string FragileDisk::remains_of(const File& file) {
  const std::size_t unsynced = file.bytes.size() - file.synced;
  const std::array kept_bytes = {std::size_t{0}, random_() % (unsynced + 1), unsynced, unsynced};
  std::string left = file.bytes.substr(0, file.synced + kept_bytes.at(random_() % 4));

  // Sectors reach the disk in any order.
  for (std::size_t begin = file.synced; begin < left.size();) {
    const std::size_t end = std::min(left.size(), (begin / kSectorBytes + 1) * kSectorBytes);
    const std::span sector = std::span(left).subspan(begin, end - begin);

    const int fate = random_() % 6;
    if (fate == 0) {
      std::ranges::fill(sector, '\0');
    } else if (fate == 1) {
      std::ranges::generate(sector.subspan(random_() % sector.size()), std::ref(random_));
    } else if (fate == 2 && end <= file.overwritten.size()) {
      file.overwritten.copy(sector.data(), sector.size(), begin);
    }
    begin = end;
  }
  return left;
}

}  // namespace levee::rocks
