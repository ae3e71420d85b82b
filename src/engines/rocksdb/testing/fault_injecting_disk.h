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

// The real file system under one data folder, with a record of what a loss of power would leave:
// a file's bytes as far as they were synced, and its name once its directory was. Each sector that
// was not synced may be there, or be stale, zeroed or torn. It can also be full. Thread-safe.
//
// After a cut, calls go on succeeding, so that the database can be closed. They change nothing of
// what was left.
class FragileDisk final : public rocksdb::FileSystemWrapper {
 public:
  // By path within the data folder.
  using Image = std::map<std::string, std::string>;

  struct Options {
    std::uint64_t seed = 0;
    bool syncs_logs = true;  // False is what writing without `sync` comes to.
  };

  // Fills a new folder with the image.
  FragileDisk(std::filesystem::path folder, const Image& image, const Options& options);

  // The power goes just before that many more changes have been made.
  void cut_power_after(std::int64_t changes);
  std::optional<Image> what_was_left() const;
  bool has_power() const;

  // Appending to a file whose name ends so fails for lack of space, until it is given nothing.
  void run_out_of_space(std::optional<std::string> ending);

  const char* Name() const override { return "FragileDisk"; }

 private:
  class Writer;
  class Overwriter;

  struct File {
    std::string bytes;
    std::size_t synced = 0;
    std::string overwritten;  // What it held when it was last synced, if that has been replaced.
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

  // Makes a change to the record, unless the power goes first.
  void change(const std::function<void()>& make);
  void sync_directory(const std::filesystem::path& directory);
  Image image_now();
  std::string remains_of(const File& file);

  const std::filesystem::path folder_;
  const bool syncs_logs_;

  mutable std::mutex mutex_;
  std::mt19937_64 random_;
  Names names_;
  Names synced_names_;
  std::optional<std::int64_t> changes_left_;
  std::optional<Image> left_;
  std::optional<std::string> full_for_;
};

}  // namespace levee::rocks
