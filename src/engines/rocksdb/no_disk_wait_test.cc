#include "engines/rocksdb/no_disk_wait.h"

#include <gtest/gtest.h>

namespace levee::rocks {
namespace {

// A test that reads real files can't show this: where the file system can't read without waiting,
// the first block already fails.
TEST(NoDiskWaitScope, AllowsExactlyItsLimitOfBlocks) {
  NoDiskWaitScope scope;
  for (int block = 0; block < NoDiskWaitScope::kMaxBlocks; ++block) {
    EXPECT_TRUE(scope.may_read_block());
  }
  EXPECT_FALSE(scope.may_read_block());
}

}  // namespace
}  // namespace levee::rocks
