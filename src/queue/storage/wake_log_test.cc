#include "queue/storage/wake_log.h"

#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

class Notices : public QueueInMemory {
 protected:
  void post(std::uint64_t stamp, std::size_t hints = 1) {
    const Notice notice{stamp, false, std::vector(hints, Hint{"default", job_for("a").path})};
    must(run(
        kv_->transact([&](kv::Transaction& transaction) { post_notice(transaction, notice); })));
  }

  // The stamps of what is new, with 0 for a notice that concerns all.
  std::multiset<std::uint64_t> catch_up() {
    News news;
    must(run(kv_->read([&](kv::Reader& reader) { news = read_news(reader, seen_); })));
    seen_ = news.counts;

    std::multiset<std::uint64_t> stamps;
    for (const Notice& notice : news.notices) {
      stamps.insert(notice.concerns_all ? 0 : notice.stamp);
    }
    return stamps;
  }

  std::optional<BoardCounts> seen_;
};

TEST_F(Notices, AReaderGetsEachOnceOrElseIsToldToLookAtEverything) {
  using ::testing::ElementsAre;
  EXPECT_THAT(catch_up(), ElementsAre(0)) << "a new reader";

  post(1);
  post(1);
  post(2);
  EXPECT_THAT(catch_up(), ElementsAre(1, 1, 2));
  EXPECT_THAT(catch_up(), ElementsAre());

  for (int count = 0; count < 17; ++count) {
    post(1);
  }
  EXPECT_THAT(catch_up(), ElementsAre(0)) << "the board has overflowed";

  post(1, kv::kMaxValueBytes / 10);
  EXPECT_THAT(catch_up(), ElementsAre(0)) << "the notice was too large";
}

}  // namespace
}  // namespace levee::queue
