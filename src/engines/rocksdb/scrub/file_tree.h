#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engines/rocksdb/database.h"
#include "engines/rocksdb/marks/file_marks.h"

namespace levee::rocks {

struct TableFile {
  std::string name;
  int level = 0;
  std::uint64_t bytes = 0;
  std::string first_key;
  std::string last_key;
  FileMarks marks;

  bool overlaps(const TableFile& other) const {
    return first_key <= other.last_key && other.first_key <= last_key;
  }
};

// One table's files at one moment. Level 0 has the newest, and the last level the oldest.
class FileTree {
 public:
  // Blocks.
  static Result<FileTree> list(Database& database, Table table);

  int last_level() const { return static_cast<int>(levels_.size()) - 1; }

  // Newest first on level 0, and in the order of their keys on the others.
  std::span<const TableFile> files(int level) const { return levels_[level]; }

  // Whether the file may hold a record that is dead by `now`, or may make one in another file dead.
  bool needs_scrub(const TableFile& file, Time now) const;

  // The level into which a scrub compacts this level's files. For the last level, that one.
  int level_after(int level) const;

  // Where to cut files on this level, so that each lies over at most one file of the next.
  std::vector<std::string> cuts_for(int level) const;

  // The size of the files on this level that share keys with `file`.
  std::uint64_t bytes_overlapping(const TableFile& file, int level) const;

 private:
  bool may_have_late_rows(const TableFile& file) const;
  bool shares_key_with_next(const TableFile& file) const;

  std::vector<std::vector<TableFile>> levels_;
};

}  // namespace levee::rocks
