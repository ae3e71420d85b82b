#include "engines/rocksdb/recovery/inventory.h"

#include <set>

#include <rocksdb/db.h>

#include "base/text.h"
#include "engines/rocksdb/recovery/file_names.h"
#include "engines/rocksdb/recovery/log_file.h"
#include "engines/rocksdb/recovery/synced_size.h"

namespace levee::rocks {
namespace {

// With a limit, RocksDB doesn't open every table file at once.
constexpr int kFewOpenFiles = 20;

class InventoryBuilder {
 public:
  InventoryBuilder(std::shared_ptr<rocksdb::FileSystem> disk, std::filesystem::path files)
      : disk_(std::move(disk)),
        files_(std::move(files)),
        synced_sizes_(read_synced_sizes(*disk_, files_)) {
    std::vector<std::string> children;
    disk_->GetChildren(files_, {}, &children, nullptr).PermitUncheckedError();
    present_ = {children.begin(), children.end()};
  }

  Inventory run() {
    record_loss(read_manifest());
    for (const rocksdb::LiveFileMetaData& file : found_.table_files) {
      record_loss(check_table_file(file));
    }

    std::set<std::string> names = present_;
    for (const auto& [name, size] : synced_sizes_) {
      names.insert(name);
    }
    for (const std::string& name : names) {
      if (const auto number = log_number(name); number && *number >= first_needed_log_) {
        record_loss(check_log(name));
      }
    }
    return std::move(found_);
  }

 private:
  template <class... Args>
  static Failure loss(fmt::format_string<Args...> format, Args&&... args) {
    return fail(Code::kUnavailable, format, std::forward<Args>(args)...);
  }

  void record_loss(const Result<>& checked) {
    if (!checked) {
      found_.losses.push_back(checked.error().message);
    }
  }

  Result<> read_manifest() {
    std::string current;
    ReadFileToString(disk_.get(), files_ / kCurrentFile, &current).PermitUncheckedError();
    const std::string name(cut_at(current, '\n').before);
    if (!is_manifest(name)) {
      return loss("the file {}, which names the manifest, is missing or damaged", kCurrentFile);
    }

    // Without a synced size, damage to the manifest can't be attributed to a loss of power.
    const LogExtent extent = LEVEE_TRY(measure("manifest", name));
    if (synced_sizes_.contains(name)) {
      hide_torn_tail(name, extent);
    }

    if (const rocksdb::Status status = list_table_files(); !status.ok()) {
      return loss("the manifest {} is damaged: {}", name, status.ToString());
    }
    found_.manifest = name;
    return {};
  }

  // Makes RocksDB read only the manifest: it replays no log, and needs no table file.
  rocksdb::Status list_table_files() {
    ReadLimits limits = found_.torn_tails;
    for (const std::string& name : present_) {
      if (log_number(name)) {
        limits[name] = 0;
      }
    }
    const auto env = rocksdb::NewCompositeEnv(with_read_limits(disk_, std::move(limits)));

    rocksdb::DBOptions options;
    options.env = env.get();
    options.paranoid_checks = false;
    options.skip_stats_update_on_db_open = true;
    options.max_open_files = kFewOpenFiles;

    std::vector<std::string> names;
    rocksdb::Status status = rocksdb::DB::ListColumnFamilies(options, files_, &names);
    std::vector<rocksdb::ColumnFamilyDescriptor> tables;
    tables.reserve(names.size());
    for (const std::string& name : names) {
      tables.emplace_back(name, rocksdb::ColumnFamilyOptions());
    }

    rocksdb::DB* opened = nullptr;
    std::vector<rocksdb::ColumnFamilyHandle*> handles;
    if (status.ok()) {
      status = rocksdb::DB::OpenForReadOnly(options, files_, tables, &handles, &opened);
    }
    if (const std::unique_ptr<rocksdb::DB> database(opened); status.ok()) {
      database->GetLiveFilesMetaData(&found_.table_files);
      database->GetIntProperty(rocksdb::DB::Properties::kMinLogNumberToKeep, &first_needed_log_);
      for (rocksdb::ColumnFamilyHandle* const handle : handles) {
        database->DestroyColumnFamilyHandle(handle);
      }
    }
    return status;
  }

  Result<> check_table_file(const rocksdb::LiveFileMetaData& file) {
    const std::string& name = file.relative_filename;

    std::uint64_t size = 0;
    if (!disk_->GetFileSize(files_ / name, {}, &size, nullptr).ok()) {
      return loss("the file {} of table {} is missing", name, file.column_family_name);
    }
    if (size != file.size) {
      return loss("the file {} of table {} has {} bytes, and should have {}", name,
                  file.column_family_name, size, file.size);
    }
    return {};
  }

  Result<> check_log(const std::string& name) {
    if (present_.contains(name)) {
      found_.logs.push_back(name);
    } else if (synced_size_of(name) == 0) {
      return {};
    }

    // A record is synced before the next is written, so a loss of power can tear only the last.
    const LogExtent extent = LEVEE_TRY(measure("log", name));
    if (extent.has_later_record) {
      return loss("the log {} is damaged after {} of its {} bytes", name, extent.intact_bytes,
                  extent.size);
    }
    hide_torn_tail(name, extent);
    return {};
  }

  // Fails unless all that was synced can be read.
  Result<LogExtent> measure(std::string_view kind, const std::string& name) {
    const std::uint64_t synced = synced_size_of(name);
    if (!present_.contains(name)) {
      return loss("the {} {} is missing{}", kind, name,
                  synced > 0 ? fmt::format(", with {} bytes of acknowledged writes", synced) : "");
    }

    Result<LogExtent> extent = measure_log(*disk_, files_ / name);
    if (!extent) {
      return loss("the {} {} can't be read: {}", kind, name, extent.error().message);
    }
    if (extent->intact_bytes < synced) {
      return loss("the {} {} is {} after {} of its {} bytes of acknowledged writes", kind, name,
                  extent->size < synced ? "cut off" : "damaged", extent->intact_bytes, synced);
    }
    return extent;
  }

  void hide_torn_tail(const std::string& name, const LogExtent& extent) {
    if (extent.intact_bytes < extent.size) {
      found_.torn_tails[name] = extent.intact_bytes;
    }
  }

  std::uint64_t synced_size_of(const std::string& name) const {
    return synced_sizes_.contains(name) ? synced_sizes_.at(name) : 0;
  }

  const std::shared_ptr<rocksdb::FileSystem> disk_;
  const std::filesystem::path files_;
  const std::map<std::string, std::uint64_t> synced_sizes_;
  std::set<std::string> present_;
  std::uint64_t first_needed_log_ = 0;
  Inventory found_;
};

}  // namespace

Inventory take_inventory(const std::shared_ptr<rocksdb::FileSystem>& disk,
                         const std::filesystem::path& files) {
  return InventoryBuilder(disk, files).run();
}

}  // namespace levee::rocks
