#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <string>

#include <rocksdb/file_system.h>

namespace levee::rocks {

// Wraps the real file system under one data folder, and tracks what a loss of power would leave: a
// file's bytes as far as they were synced, and its name once its directory was synced. Each sector
// that was not synced may be intact, stale, zeroed or torn. It can also simulate a full disk.
// Thread-safe.
//
// After a power cut, calls keep succeeding, so that the database can be closed. They don't change
// the image that the cut left.
class FaultInjectingDisk final : public rocksdb::FileSystemWrapper {
 public:
  // The contents of each file, by its path within the data folder.
  using Image = std::map<std::string, std::string>;

  struct Options {
    std::uint64_t seed = 0;
    bool syncs_logs = true;  // False simulates writing without `sync`.
  };

  // Fills a new folder with the image.
  FaultInjectingDisk(std::filesystem::path folder, const Image& image, const Options& options);

  // Lets this many more changes through, and cuts the power just before the next.
  void cut_power_after(std::int64_t changes);
  std::optional<Image> image_after_cut() const;
  bool has_power() const;

  // Makes appends to files with this suffix fail for lack of space. Passing nothing ends that.
  void run_out_of_space(std::optional<std::string> suffix);

  const char* Name() const override { return "FaultInjectingDisk"; }

 private:
  class WritableFile;
  class RandomRwFile;

  struct File {
    std::string bytes;
    std::size_t synced = 0;
    std::string overwritten;  // The contents at the last sync, if they were overwritten since.
  };
  using Names = std::map<std::filesystem::path, std::shared_ptr<File>>;

  using Path = const std::string&;
  using Io = const rocksdb::IOOptions&;
  using Debug = rocksdb::IODebugContext*;
  using Status = rocksdb::IOStatus;

  Status NewWritableFile(Path path, const rocksdb::FileOptions& options,
                         std::unique_ptr<rocksdb::FSWritableFile>* file, Debug debug) override;
  Status ReopenWritableFile(Path path, const rocksdb::FileOptions& options,
                            std::unique_ptr<rocksdb::FSWritableFile>* file, Debug debug) override;
  Status NewRandomRWFile(Path path, const rocksdb::FileOptions& options,
                         std::unique_ptr<rocksdb::FSRandomRWFile>* file, Debug debug) override;
  Status NewDirectory(Path path, Io options, std::unique_ptr<rocksdb::FSDirectory>* directory,
                      Debug debug) override;
  Status DeleteFile(Path path, Io options, Debug debug) override;
  Status RenameFile(Path from, Path to, Io options, Debug debug) override;
  Status LinkFile(Path from, Path to, Io options, Debug debug) override;

  // Applies a change to the tracked state, unless the power is cut first.
  void change(const std::function<void()>& make);
  void sync_directory(const std::filesystem::path& directory);
  Image image_now();
  std::string contents_after_cut(const File& file);

  const std::filesystem::path folder_;
  const bool syncs_logs_;

  mutable std::mutex mutex_;
  std::mt19937_64 random_;
  Names names_;
  Names synced_names_;
  std::optional<std::int64_t> changes_left_;
  std::optional<Image> image_after_cut_;
  std::optional<std::string> full_suffix_;
};

}  // namespace levee::rocks
