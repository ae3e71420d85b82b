#include "queue/storage/wake_log.h"

#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

class WakeLog : public QueueInMemory {
 protected:
  void post_one(std::uint64_t id, std::size_t hints = 1) {
    const WakeNotice notice{id, false, std::vector(hints, ReadyHint{"default", job_for("a").path})};
    must(run(
        kv_->transact([&](kv::Transaction& transaction) { post_notice(transaction, notice); })));
  }

  // The IDs of the new notices, with 0 for one that asks for a rescan.
  std::multiset<std::uint64_t> catch_up() {
    WakeLogUpdate update;
    must(run(kv_->read([&](kv::Reader& reader) { update = read_wake_logs(reader, seen_); })));
    seen_ = update.counts;

    std::multiset<std::uint64_t> ids;
    for (const WakeNotice& notice : update.notices) {
      ids.insert(notice.needs_rescan ? 0 : notice.id);
    }
    return ids;
  }

  std::optional<WakeLogCounts> seen_;
};

TEST_F(WakeLog, AReaderGetsEachOnceOrElseIsToldToLookAtEverything) {
  using ::testing::ElementsAre;
  EXPECT_THAT(catch_up(), ElementsAre(0)) << "a new reader";

  post_one(1);
  post_one(1);
  post_one(2);
  EXPECT_THAT(catch_up(), ElementsAre(1, 1, 2));
  EXPECT_THAT(catch_up(), ElementsAre());

  for (int count = 0; count < 17; ++count) {
    post_one(1);
  }
  EXPECT_THAT(catch_up(), ElementsAre(0)) << "the log has overflowed";

  post_one(1, kv::kMaxValueBytes / 10);
  EXPECT_THAT(catch_up(), ElementsAre(0)) << "the notice was too large";
}

}  // namespace
}  // namespace levee::queue
