#include "engines/rocksdb/backup/backup_set.h"

#include <fstream>
#include <optional>

#include <rocksdb/db.h>

#include "base/testing/support.h"
#include "engines/rocksdb/files/format_file.h"

namespace levee::rocks {
namespace {

namespace fs = std::filesystem;

void fill_with_table_files(rocksdb::DB& database, int count) {
  for (int index = 0; index < count; ++index) {
    ASSERT_TRUE(database.Put({}, std::to_string(index), "value").ok());
    ASSERT_TRUE(database.Flush({}).ok());
  }
}

void damage_table_files(const fs::path& folder) {
  for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
    if (file.extension() == ".sst") {
      std::fstream(file, std::ios::in | std::ios::out) << "damage";
    }
  }
}

std::vector<fs::path> files_in(const fs::path& folder) {
  return {fs::recursive_directory_iterator(folder), fs::recursive_directory_iterator()};
}

TEST(BackupSet, WritesNothingMoreOnceARestoreHasFailed) {
  const TemporaryFolder parent;
  rocksdb::Options options;
  options.create_if_missing = true;
  options.disable_auto_compactions = true;
  rocksdb::DB* opened = nullptr;
  ASSERT_TRUE(rocksdb::DB::Open(options, parent.path() / "source", &opened).ok());
  const std::unique_ptr<rocksdb::DB> database(opened);
  fill_with_table_files(*database, 30);

  std::optional backup_set = must(BackupSet::open(parent.path() / "backups"));
  const BackupSet::Copy copy = must(backup_set->add(*database, "", [](auto) { return true; }));
  damage_table_files(parent.path() / "backups");

  const fs::path restored = parent.path() / "restored";
  ASSERT_FALSE(backup_set->restore(copy.number, restored, kFormatVersion));
  const std::vector<fs::path> on_return = files_in(restored);
  backup_set.reset();

  EXPECT_THAT(files_in(restored), ::testing::UnorderedElementsAreArray(on_return));
}

}  // namespace
}  // namespace levee::rocks
