#include "stores/search_folder.h"

#include <fstream>

#include "base/testing/support.h"

namespace levee::stores {
namespace {

class SearchFolder : public ::testing::Test {
 protected:
  static void add_files(const std::filesystem::path& folder,
                        std::initializer_list<const char*> names) {
    for (const char* name : names) {
      create_directories((folder / name).parent_path());
      std::ofstream(folder / name) << "x";
    }
  }

  static void add_index(const std::filesystem::path& folder) {
    add_files(folder, {"manifest", "manifest.next", "0123456789abcdef0123456789abcdef.term",
                       "0123456789abcdef0123456789abcdef.alive"});
  }

  TemporaryFolder data_;
  const std::filesystem::path folder_ = search_folder(data_.path());
};

TEST_F(SearchFolder, ItGoesWithItsIndex) {
  add_index(folder_);
  must(remove_search_folder(data_.path()));
  EXPECT_FALSE(exists(folder_));

  must(remove_search_folder(data_.path()));
}

TEST_F(SearchFolder, AStoreOrTheUsersFilesInItStay) {
  const auto others = {"FORMAT", "rocksdb/CURRENT", "notes.idx",
                       "0123456789abcdef0123456789abcdef.txt"};
  add_files(folder_, others);
  add_index(folder_);

  must(read_or_create_lineage(data_.path()));
  EXPECT_FALSE(exists(folder_ / "manifest"));
  must(remove_search_folder(data_.path()));
  EXPECT_FALSE(has_external_index(data_.path()));

  for (const char* name : others) {
    EXPECT_TRUE(exists(folder_ / name)) << name;
  }
}

TEST_F(SearchFolder, AnIndexBehindALinkIsRemovedAndTheLinkStays) {
  const TemporaryFolder other_disk;
  add_index(other_disk.path());
  std::filesystem::create_directory_symlink(other_disk.path(), folder_);

  must(remove_search_folder(data_.path()));
  EXPECT_TRUE(is_symlink(folder_));
  EXPECT_TRUE(std::filesystem::is_empty(other_disk.path()));
}

}  // namespace
}  // namespace levee::stores
