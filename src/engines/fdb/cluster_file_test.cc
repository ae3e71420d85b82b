#include "engines/fdb/cluster_file.h"

#include <fstream>

#include <unistd.h>

#include "base/file.h"
#include "base/testing/support.h"

namespace levee::fdb {
namespace {

namespace fs = std::filesystem;

// Root can rewrite any file, so a test that runs as root acts as another user.
class ClusterFile : public ::testing::Test {
 protected:
  static constexpr uid_t kNobody = 65534;

  ClusterFile() {
    permissions(folder_.path(), fs::perms::all);
    create_directory(original_.parent_path());
    permissions(original_.parent_path(), fs::perms::all);
    std::ofstream(original_) << "chat:first@127.0.0.1:4500\n";
    permissions(original_, fs::perms::all);
  }

  ~ClusterFile() override { permissions(original_.parent_path(), fs::perms::all); }

  fs::path resolve_without_privileges() {
    const uid_t user = geteuid();
    EXPECT_EQ(seteuid(user == 0 ? kNobody : user), 0);
    Result<fs::path> resolved = rewritable_cluster_file(original_, fallback_);
    EXPECT_EQ(seteuid(user), 0);
    return must(std::move(resolved));
  }

  static std::string text_of(const fs::path& file) { return must(read_small_file("", file)); }

  const TemporaryFolder folder_;
  const fs::path original_ = folder_.path() / "etc" / "fdb.cluster";
  const fs::path fallback_ = folder_.path() / "fallback";
};

TEST_F(ClusterFile, OneThatCanBeRewrittenIsUsedInPlace) {
  EXPECT_EQ(must(rewritable_cluster_file(original_, fallback_)), original_);
  EXPECT_FALSE(exists(fallback_));
}

TEST_F(ClusterFile, OneOfAnotherUserIsCopiedAlthoughItIsWritable) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "only root can make a file of another user";
  }
  EXPECT_EQ(resolve_without_privileges().parent_path(), fallback_);
}

TEST_F(ClusterFile, ACopyKeepsTheClientsChangesUntilTheOriginalChanges) {
  permissions(original_.parent_path(),
              fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write,
              fs::perm_options::remove);

  const fs::path copy = resolve_without_privileges();
  ASSERT_EQ(copy.parent_path(), fallback_);
  EXPECT_EQ(text_of(copy), text_of(original_));

  std::ofstream(copy) << "chat:second@127.0.0.2:4500\n";
  EXPECT_EQ(text_of(resolve_without_privileges()), "chat:second@127.0.0.2:4500\n");

  std::ofstream(original_) << "other:third@127.0.0.3:4500\n";
  EXPECT_EQ(text_of(resolve_without_privileges()), "other:third@127.0.0.3:4500\n");
}

TEST_F(ClusterFile, NamesItsFirstCoordinator) {
  const auto first_in = [this](std::string_view text) {
    std::ofstream(original_) << text;
    return must(first_coordinator(original_)).to_string();
  };

  EXPECT_EQ(first_in("chat:first@10.0.0.1:4500\r\n"), "10.0.0.1:4500");
  EXPECT_EQ(first_in("# Ask ops@example.com\n\na:b@db1:4500,db2:4500:tls"), "db1:4500");
  EXPECT_EQ(first_in("a:b@[fd00::1]:4500:tls,[fd00::2]:4500:tls\n"), "[fd00::1]:4500");

  std::ofstream(original_) << "# Nothing yet\n";
  EXPECT_THAT(first_coordinator(original_), FailsWith(Code::kInvalidArgument, "no coordinator"));
}

}  // namespace
}  // namespace levee::fdb
