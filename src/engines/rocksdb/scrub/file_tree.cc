#include "engines/rocksdb/scrub/file_tree.h"

#include <algorithm>

namespace levee::rocks {
namespace {

// Assumes the worst of a file without marks. The exception spares the settled history of an
// upgraded store: a file whose sequence numbers are all zero has no key twice, and replaces
// nothing.
FileMarks marks_of_file(Table table, const rocksdb::SstFileMetaData& file,
                        const rocksdb::TablePropertiesCollection& by_path) {
  const auto found = by_path.find(file.db_path + file.name);
  if (found == by_path.end()) {
    return {.has_dead_records = true};  // It has been compacted since it was listed.
  }

  const rocksdb::TableProperties& properties = *found->second;
  const bool is_settled =
      table == Table::kMessages && file.largest_seqno == 0 && properties.num_deletions == 0;
  return marks_of(properties)
      .value_or(FileMarks{.has_dead_records = !is_settled, .newest_change = messages::kAfterAll});
}

}  // namespace

Result<FileTree> FileTree::list(Database& database, Table table) {
  rocksdb::ColumnFamilyMetaData listed;
  database.raw().GetColumnFamilyMetaData(database.table(table), &listed);

  rocksdb::TablePropertiesCollection by_path;
  const rocksdb::Status status =
      database.raw().GetPropertiesOfAllTables(database.table(table), &by_path);
  if (!status.ok()) {
    return database.read_failure(status);
  }

  FileTree tree;
  for (const rocksdb::LevelMetaData& level : listed.levels) {
    std::vector<TableFile>& files = tree.levels_.emplace_back();
    files.reserve(level.files.size());

    for (const rocksdb::SstFileMetaData& file : level.files) {
      files.push_back({file.name, level.level, file.size, file.smallestkey, file.largestkey,
                       marks_of_file(table, file, by_path)});
    }
  }
  return tree;
}

bool FileTree::needs_scrub(const TableFile& file, Time now) const {
  if (file.marks.has_dead_records || file.marks.first_expiry < now || shares_key_with_next(file)) {
    return true;
  }
  return file.level < last_level() && (file.marks.may_replace || may_have_late_rows(file));
}

// A send is usually newer than every edit and marker in the older files beneath it.
bool FileTree::may_have_late_rows(const TableFile& file) const {
  if (file.marks.oldest_send == messages::kAfterAll) {
    return false;
  }

  const auto may_beat_a_row = [&](const TableFile& other) {
    return other.marks.newest_change >= file.marks.oldest_send && other.overlaps(file);
  };
  return std::ranges::any_of(std::span(levels_).subspan(file.level), [&](const auto& level) {
    return std::ranges::any_of(level, may_beat_a_row);
  });
}

// A compaction may end a file between two versions of a key, and neither file's marks show that.
bool FileTree::shares_key_with_next(const TableFile& file) const {
  const std::span<const TableFile> level = files(file.level);
  return file.level > 0 && &file != &level.back() && std::next(&file)->first_key == file.last_key;
}

// It skips empty levels, since RocksDB would go on using a level that has once had a file. But it
// stops just above the last level, where the files are cut. Otherwise one file with keys from all
// over the table would have the whole last level rewritten.
int FileTree::level_after(int level) const {
  for (int next = level + 1; next < last_level(); ++next) {
    if (!files(next).empty() || (next + 1 == last_level() && !files(last_level()).empty())) {
      return next;
    }
  }
  return last_level();
}

std::vector<std::string> FileTree::cuts_for(int level) const {
  std::vector<std::string> cuts;
  if (level < last_level()) {
    for (const TableFile& file : files(level_after(level))) {
      cuts.push_back(file.last_key);
    }
  }
  return cuts;
}

std::uint64_t FileTree::bytes_overlapping(const TableFile& file, int level) const {
  std::uint64_t bytes = 0;
  for (const TableFile& other : files(level)) {
    bytes += other.overlaps(file) ? other.bytes : 0;
  }
  return bytes;
}

}  // namespace levee::rocks
