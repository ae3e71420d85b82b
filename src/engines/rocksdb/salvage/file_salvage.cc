#include "engines/rocksdb/salvage/file_salvage.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include <fcntl.h>
#include <rocksdb/file_checksum.h>

#include "engines/rocksdb/files/format_file.h"
#include "engines/rocksdb/recovery/file_names.h"
#include "engines/rocksdb/recovery/inventory.h"
#include "engines/rocksdb/salvage/damaged_copy.h"
#include "engines/rocksdb/salvage/message_repair.h"
#include "engines/rocksdb/salvage/table_salvage.h"

namespace levee::rocks {
namespace {

namespace fs = std::filesystem;

// The folder inside the data folder where the new store is built, until it replaces the old one.
constexpr std::string_view kWorkFolder = "salvaging";

class FileSalvage {
 public:
  FileSalvage(const fs::path& folder, const Clock& clock, const ProblemCallback& report)
      : folder_(folder),
        old_files_(folder / kDatabaseFolder),
        new_files_(folder / kWorkFolder / kDatabaseFolder),
        clock_(clock),
        report_(report),
        tables_(describe_tables(clock, memory_)),
        inventory_(take_inventory(rocksdb::FileSystem::Default(), old_files_)) {}

  Result<bool> run() {
    list_files();
    if (inventory_.losses.empty() && damaged_.empty()) {
      return false;
    }
    std::ranges::for_each(inventory_.losses, report_);

    LEVEE_TRY(create_folder(new_files_));
    for (const std::vector<std::string>& names : {intact_, inventory_.logs}) {
      for (const std::string& name : names) {
        LEVEE_TRY(clone_file(old_files_ / name, new_files_));
      }
    }
    LEVEE_TRY(inventory_.manifest && damaged_.empty() ? replay_logs() : rebuild_from_files());
    LEVEE_TRY(finish_new_store());
    LEVEE_TRY(replace_old_store());
    return true;
  }

 private:
  Result<> to_result(const rocksdb::Status& status) const {
    if (!status.ok()) {
      return fail(Code::kUnavailable, "can't salvage {}: {}", folder_.string(), status.ToString());
    }
    return {};
  }

  // Without a manifest, every table file in the folder is taken to be in use.
  void list_files() {
    std::map<std::string, const rocksdb::LiveFileMetaData*> table_files;
    for (const rocksdb::LiveFileMetaData& file : inventory_.table_files) {
      table_files[file.relative_filename] = &file;
    }

    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(old_files_, ignored)) {
      const std::string name = entry.path().filename();
      if (!inventory_.manifest && is_table_file(name)) {
        table_files[name] = nullptr;
      }

      const auto number = parse_number<std::uint64_t>(entry.path().stem().string());
      last_file_number_ = std::max(last_file_number_, number.value_or(0));

      const auto changed = std::chrono::file_clock::to_sys(entry.last_write_time(ignored));
      last_use_ = std::max(last_use_, std::chrono::floor<Duration>(changed));
    }

    for (const auto& [name, listed] : table_files) {
      if (is_intact_table_file(old_files_ / name, listed, tables_)) {
        intact_.push_back(name);
      } else {
        damaged_[name] = listed;
      }
    }
  }

  // The fast path, for when only logs are damaged. It also keeps the records after a damaged one.
  Result<> replay_logs() {
    const std::string& manifest = inventory_.manifest.value_or("");
    LEVEE_TRY(clone_file(old_files_ / kCurrentFile, new_files_));
    LEVEE_TRY(clone_file(old_files_ / manifest, new_files_));

    const auto env = rocksdb::NewCompositeEnv(
        with_read_limits(rocksdb::FileSystem::Default(), inventory_.torn_tails));
    rocksdb::DBOptions options = options_for_tables();
    options.env = env.get();
    options.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;
    return open_new_files(options, /*compacts=*/false);
  }

  // RocksDB's repair writes a new manifest, with every file on the first level. Reads are right
  // only once a compaction has put their records in order.
  Result<> rebuild_from_files() {
    if (!inventory_.manifest) {
      report_("without the manifest, a table file that is missing can't be noticed");
    }
    for (const auto& [name, listed] : damaged_) {
      LEVEE_TRY(salvage_table(name, listed));
    }

    // The repair learns of a table only from its files, and drops a log's records for any other.
    for (std::size_t index = 0; index < tables_.size(); ++index) {
      const fs::path blank = new_files_ / fmt::format("{:06}.sst", ++last_file_number_);
      LEVEE_TRY(write_blank_table_file(blank, static_cast<Table>(index), tables_));

      tables_[index].options.force_consistency_checks = false;
      tables_[index].options.disable_auto_compactions = true;
    }

    LEVEE_TRY(to_result(rocksdb::RepairDB(new_files_, options_for_tables(), tables_)));
    std::error_code ignored;
    fs::remove_all(new_files_ / "lost", ignored);
    return open_new_files(options_for_tables(), /*compacts=*/true);
  }

  // Salvaged records have lost their sequence numbers. Merge operands need none, and are ingested
  // last. The other records count as the oldest, so that they undo no later write.
  Result<> salvage_table(const std::string& name, const rocksdb::LiveFileMetaData* listed) {
    const fs::path salvaged = folder_ / kWorkFolder / name;
    const std::optional<SalvagedRecords> found =
        LEVEE_TRY(salvage_table_file(old_files_ / name, salvaged, tables_));
    if (!found) {
      report_(fmt::format("nothing of {} can be read{}", name, describe_contents(listed)));
      return {};
    }

    report_(fmt::format("the file {} of table {} is damaged, and {} of its records are kept", name,
                        tables_[std::to_underlying(found->table)].name, found->records));
    for (const Gap& gap : found->gaps) {
      report_(fmt::format("{} has lost the records between {} and {}", name,
                          gap.after ? describe_key(found->table, *gap.after) : "its start",
                          gap.before ? describe_key(found->table, *gap.before) : "its end"));
    }

    if (found->records == 0) {
      return {};
    }
    if (is_salvaged_as_merges(found->table)) {
      salvaged_merges_.emplace(salvaged, found->table);
      return {};
    }
    return clone_file(salvaged, new_files_);
  }

  std::string describe_contents(const rocksdb::LiveFileMetaData* listed) const {
    if (listed == nullptr) {
      return "";
    }
    const auto named = std::ranges::find(tables_, listed->column_family_name,
                                         &rocksdb::ColumnFamilyDescriptor::name);
    const auto table = static_cast<Table>(named - tables_.begin());
    return fmt::format(": it held records from {} to {}", describe_key(table, listed->smallestkey),
                       describe_key(table, listed->largestkey));
  }

  // Opening the database flushes the contents of its logs to table files.
  Result<> open_new_files(rocksdb::DBOptions options, bool compacts) {
    options.create_missing_column_families = true;
    options.file_checksum_gen_factory = rocksdb::GetFileChecksumGenCrc32cFactory();

    rocksdb::DB* opened = nullptr;
    std::vector<rocksdb::ColumnFamilyHandle*> handles;
    LEVEE_TRY(to_result(rocksdb::DB::Open(options, new_files_, tables_, &handles, &opened)));
    const std::unique_ptr<rocksdb::DB> database(opened);

    rocksdb::Status status;
    for (rocksdb::ColumnFamilyHandle* const table : handles) {
      if (compacts && status.ok()) {
        status = database->CompactRange({}, table, nullptr, nullptr);
      }
      database->DestroyColumnFamilyHandle(table);
    }
    return to_result(status);
  }

  Result<> finish_new_store() {
    // A log that held no readable record would still be there, and would still count as damaged.
    std::error_code ignored;
    for (const std::string& name : inventory_.logs) {
      fs::remove(new_files_ / name, ignored);
    }
    const auto database = LEVEE_TRY(Database::open(folder_ / kWorkFolder, clock_));

    rocksdb::IngestExternalFileOptions options;
    options.write_global_seqno = false;
    for (const auto& [file, table] : salvaged_merges_) {
      LEVEE_TRY(
          to_result(database->raw().IngestExternalFile(database->table(table), {file}, options)));
    }

    if (const std::optional<Time> newest = LEVEE_TRY(repair_history(*database, last_use_))) {
      report_("the newest send, edit or delete that is kept is from " + format_time(*newest));
    }
    return {};
  }

  Result<> replace_old_store() {
    LEVEE_TRY(mark_unfinished_salvage(folder_));
    if (renameat2(AT_FDCWD, new_files_.c_str(), AT_FDCWD, old_files_.c_str(), RENAME_EXCHANGE) !=
        0) {
      return fail(Code::kUnavailable, "can't put {} in the place of {}: {}", new_files_.string(),
                  old_files_.string(), std::strerror(errno));
    }
    return sync_folder(folder_);
  }

  const fs::path folder_;
  const fs::path old_files_;
  const fs::path new_files_;
  const Clock& clock_;
  const ProblemCallback& report_;
  const MemoryBudget memory_;
  std::vector<rocksdb::ColumnFamilyDescriptor> tables_;
  const Inventory inventory_;

  // The table files, by name. A damaged one has its entry in the manifest, if that can be read.
  std::vector<std::string> intact_;
  std::map<std::string, const rocksdb::LiveFileMetaData*> damaged_;

  std::map<fs::path, Table> salvaged_merges_;
  std::uint64_t last_file_number_ = 0;
  Time last_use_ = clock_.now();
};

}  // namespace

Result<bool> salvage_files(const fs::path& folder, const Clock& clock,
                           const ProblemCallback& report) {
  const FileLock lock = LEVEE_TRY(lock_store(folder));

  std::error_code ignored;
  fs::remove_all(folder / kWorkFolder, ignored);
  Result<bool> is_replaced = FileSalvage(folder, clock, report).run();
  fs::remove_all(folder / kWorkFolder, ignored);
  return is_replaced;
}

}  // namespace levee::rocks
