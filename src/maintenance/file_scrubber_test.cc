#include "maintenance/file_scrubber.h"

#include <fstream>
#include <thread>

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "engines/rocksdb/scrub/scrub.h"
#include "engines/rocksdb/testing/planted_text.h"
#include "engines/rocksdb/testing/raw_records.h"
#include "maintenance/backup.h"
#include "maintenance/erasure_ledger.h"
#include "maintenance/restore.h"

namespace levee::maintenance {
namespace {

using namespace std::chrono_literals;
using rocks::files_holding;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr const char* kErasedText = "erased-5d21";
constexpr const char* kKeptText = "kept-08be";

class ScrubbedNode : public ::testing::Test {
 protected:
  ScrubbedNode() { serve(path("data")); }

  std::filesystem::path path(std::string_view name) { return canonical(root_.path()) / name; }

  void serve(const std::filesystem::path& data) {
    opener_.emplace(stores::Settings{.data = data}, clock_, metrics_);
    must(opener_->open_folder(data));
  }

  void plant(const std::filesystem::path& folder) {
    const auto database = must(opener_->open_folder(folder));
    must(rocks::put_value(*database, "messages.notes.replaced", kErasedText, rocks::Table::kState));
    must(rocks::put_value(*database, "messages.notes.replaced", kKeptText, rocks::Table::kState));
  }

  void back_up(std::string_view directory) {
    v1::StartBackupRequest request;
    request.set_directory(path(directory));
    clock_.advance(1s);
    must(take_backup(*opener_, clock_, request, [](auto) { return true; }));
  }

  // The user's name is the text that must go.
  v1::ErasureStep erase(std::int64_t id) {
    v1::ScrubFilesRequest request;
    request.mutable_erasure()->set_id(id);
    request.mutable_erasure()->set_user(kErasedText);
    request.set_cutoff(id + 1);
    clock_.advance(1s);

    FileScrubber scrubber(*opener_, clock_, metrics_, std::nullopt);
    while (true) {
      if (v1::ErasureStep step = must(scrubber.scrub_for(request)); step.is_last()) {
        return step;
      }
      std::this_thread::sleep_for(1ms);
    }
  }

  // Serves the restored folder, and gives its pending erasures.
  std::vector<std::int64_t> restore(std::string_view directory, int number, std::string_view name) {
    const v1::RestoreReport report = must(restore_backup(path(directory), number, path(name)));
    serve(path(name));

    std::vector<std::int64_t> ids;
    for (const v1::RecordedErasure& pending : must(pending_erasures(*opener_))) {
      ids.push_back(pending.erasure().id());
      EXPECT_EQ(pending.cutoff(), ids.back() + 1);
    }
    EXPECT_EQ(report.erasures(), ids.size());
    return ids;
  }

  TemporaryFolder root_;
  ManualClock clock_;
  Metrics metrics_;
  std::optional<stores::Opener> opener_;
};

TEST_F(ScrubbedNode, AnErasureClearsEveryOpenStoreAndNamesTheCopies) {
  plant(path("data"));
  plant(path("tier"));
  back_up("old");
  create_directory(path("data/damaged-1"));

  const v1::ErasureStep step = erase(1);
  back_up("new");

  for (const char* folder : {"data", "tier", "new"}) {
    EXPECT_THAT(files_holding(path(folder), kErasedText), IsEmpty()) << folder;
    EXPECT_THAT(files_holding(path(folder), kKeptText), Not(IsEmpty())) << folder;
  }
  EXPECT_GT(step.counts().rewritten_bytes(), 0);
  ASSERT_EQ(step.unreached_size(), 2);
  EXPECT_EQ(step.unreached(0).location(), path("old"));
  EXPECT_THAT(step.unreached(0).backups(), ElementsAre(1));
  EXPECT_EQ(step.unreached(1).location(), path("data/damaged-1"));
}

TEST_F(ScrubbedNode, AnIdleStoreIsScrubbedInTimeAcrossRestarts) {
  const auto run_until_scrubbed_now = [&] {
    const FileScrubber scrubber(*opener_, clock_, metrics_, std::chrono::days(7));
    while (must(rocks::last_scrub(*must(opener_->open_folder(path("data"))))) != clock_.now()) {
      std::this_thread::sleep_for(1ms);
    }
  };
  plant(path("data"));
  run_until_scrubbed_now();
  EXPECT_THAT(files_holding(path("data"), kErasedText), Not(IsEmpty())) << "its time has begun";

  clock_.advance(std::chrono::days(4));
  run_until_scrubbed_now();
  EXPECT_THAT(files_holding(path("data"), kErasedText), IsEmpty());
  EXPECT_THAT(files_holding(path("data"), kKeptText), Not(IsEmpty()));
}

TEST_F(ScrubbedNode, ARestoreLeavesTheLaterErasuresPending) {
  back_up("backups");
  erase(9);
  back_up("backups");
  erase(10);

  EXPECT_THAT(restore("backups", 2, "second"), ElementsAre(10));
  EXPECT_THAT(restore("backups", 1, "first"), ElementsAre(9, 10));
  must(clear_pending_erasures(*opener_));
  EXPECT_THAT(must(pending_erasures(*opener_)), IsEmpty());

  std::ofstream(path("backups/erasures/9"), std::ios::app) << "damage";
  EXPECT_THAT(restore_backup(path("backups"), 1, path("third")),
              FailsWith(Code::kUnavailable, "erasures/9 is damaged"));
  EXPECT_TRUE(is_empty(path("third")));
}

TEST_F(ScrubbedNode, ADirectoryThatIsAwayLearnsOfAnErasureAtItsNextBackup) {
  back_up("backups");
  rename(path("backups"), path("away"));
  EXPECT_THAT(erase(1).unreached(0).detail(), HasSubstr("A restore won't apply the erasure"));

  rename(path("away"), path("backups"));
  back_up("backups");
  EXPECT_THAT(restore("backups", 1, "restored"), ElementsAre(1));
}

TEST_F(ScrubbedNode, ARestoredCopyDoesNotEraseFromTheOriginalsBackups) {
  back_up("backups");
  restore("backups", 1, "trial");
  EXPECT_THAT(erase(1).unreached(0).detail(), HasSubstr("this store was restored"));

  EXPECT_THAT(restore("backups", 1, "restored"), IsEmpty());
}

}  // namespace
}  // namespace levee::maintenance
