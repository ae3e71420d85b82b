#include "queue/routing/backlog_survey.h"

#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class BacklogCounts : public TiersInMemory {
 protected:
  // Each account has a function of its own name.
  void add_jobs(const std::string& account, std::size_t count) {
    flood(count, [&](std::size_t /*index*/) { return job_for(account, account); });
  }

  std::shared_ptr<const Backlogs> backlogs() { return must(run(service_->backlogs())); }

  std::vector<std::string> stuck() {
    const std::shared_ptr<const Backlogs> counted = backlogs();
    std::vector<std::string> ids;
    for (const Backlog& backlog : counted->largest) {
      if (backlog.is_stuck) {
        ids.push_back(backlog.account.id);
      }
    }
    return ids;
  }
};

TEST_F(BacklogCounts, ALargeBacklogIsStuckUntilItShrinks) {
  add_jobs("large", 1500);
  EXPECT_THAT(stuck(), ElementsAre("large"));

  lease(10);
  pass(1s);
  EXPECT_THAT(stuck(), IsEmpty());

  add_jobs("large", 20);
  pass(1s);
  EXPECT_THAT(stuck(), ElementsAre("large"));
  EXPECT_EQ(backlogs()->largest.at(0).change, 10);
}

TEST_F(BacklogCounts, ASmallBacklogIsStuckOnlyAfterTenSecondsWithoutAWorker) {
  add_jobs("served", 5);
  add_jobs("unserved", 5);
  lease(1, {"served"});

  for (int second = 0; second < 10; ++second) {
    EXPECT_THAT(stuck(), IsEmpty());
    pass(1s);
  }
  add_jobs("new", 5);
  EXPECT_THAT(stuck(), ElementsAre("unserved"));

  pass(1h);
  EXPECT_EQ(backlogs()->trend_span, 0s);
}

TEST_F(BacklogCounts, CallersShareACountUntilItsPauseIsOver) {
  constexpr int kAccounts = 2500;
  flood(kAccounts, [](std::size_t index) { return job_for(std::to_string(index)); });
  const std::shared_ptr<const Backlogs> first = backlogs();
  EXPECT_EQ(first->accounts_with_backlog, kAccounts);

  add_jobs("late", 2);
  pass(kAccounts * BacklogSurvey::kPausePerAccount - 1ms);
  EXPECT_EQ(backlogs(), first);

  pass(1ms);
  EXPECT_EQ(backlogs()->ready, kAccounts + 2);
}

TEST_F(BacklogCounts, AccountsArePagedByBacklogAcrossTiers) {
  for (const auto& [id, jobs] : {std::pair{"a", 2}, {"b", 9}, {"c", 5}, {"d", 5}}) {
    add_jobs(id, jobs);
  }
  set("idle", {.weight = 2});
  move("c", kGoldShard);

  std::vector<std::string> ids;
  AccountQuery query{.page = {3}};
  do {
    const Page<Account> page = must(run(service_->accounts_by_backlog(query)));
    std::ranges::transform(page.items, std::back_inserter(ids), &Account::id);
    query.page.cursor = page.cursor;
  } while (!query.page.cursor.empty());
  EXPECT_THAT(ids, ElementsAre("b", "c", "d", "a"));
}

TEST(BacklogRanking, KeepsOnlyTheLargestOfManyAccounts) {
  constexpr std::int64_t kAccounts = 45'000;

  Backlogs backlogs;
  for (std::int64_t ready = 1; ready <= kAccounts; ++ready) {
    backlogs.add({.id = std::to_string(ready), .counts = {.ready = ready}});
    ASSERT_LT(backlogs.largest.size(), 2 * Backlogs::kMaxRanked);
  }
  backlogs.rank();

  EXPECT_EQ(backlogs.accounts_with_backlog, kAccounts);
  EXPECT_EQ(backlogs.largest.front().account.id, "45000");
  EXPECT_EQ(backlogs.largest.back().account.id, "35001");
}

}  // namespace
}  // namespace levee::queue
