#include "queue/operations/function_counts.h"

#include "queue/testing/harness.h"

// The counts of each function's jobs, and of an account's backlog.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;
using ::testing::SizeIs;

std::vector<FunctionSummary> list_functions(QueueHarness& harness, Service& service,
                                            std::string account = "") {
  return must(harness.run(service.functions({.account = std::move(account)}))).items;
}

TEST_P(QueueConformance, AFunctionsJobsAreCountedOverAccountsAndAfterARestart) {
  set("a", "f", {.max_attempts = 1});
  enqueue({job_for("a", "f", "", "dead"), job_for("a", "f", "", "leased")});
  must(report(lease(2).at(0), Fail{}));

  NewJob later = job_for("b");
  later.run_at = clock_.now() + 1h;
  NewJob blocked = job_for("a");
  blocked.after = {"leased"};
  enqueue({later, blocked, job_for("b", "f", "key")});
  pass(2s);
  enqueue({job_for("a"), job_for("b", "g")});
  pass(1s);
  restart();

  const std::vector<FunctionSummary> all = list_functions(*this, *service_);
  ASSERT_THAT(all, SizeIs(2));
  EXPECT_EQ(all[0].counts,
            (Counts{.scheduled = 1, .ready = 2, .leased = 1, .dead = 1, .blocked = 1}));
  EXPECT_EQ(all[0].oldest_ready, 3s);
  EXPECT_EQ(all[1].id, "g");
  EXPECT_EQ(all[1].counts, Counts{.ready = 1});

  const std::vector<FunctionSummary> own = list_functions(*this, *service_, "a");
  ASSERT_THAT(own, SizeIs(1));
  EXPECT_EQ(own[0].counts, (Counts{.ready = 1, .leased = 1, .dead = 1, .blocked = 1}));
  EXPECT_EQ(own[0].oldest_ready, 1s);
}

TEST_F(QueueInMemory, AFunctionIsListedAsPausedForWhomItIs) {
  enqueue({job_for("a", "f"), job_for("a", "g")});
  set("a", "f", {.paused = true});
  set_defaults("h", {.paused = true});

  const auto is_paused = [](bool paused) { return Field(&FunctionSummary::paused, paused); };
  EXPECT_THAT(list_functions(*this, *service_),
              ElementsAre(is_paused(false), is_paused(false), is_paused(true)));
  EXPECT_THAT(list_functions(*this, *service_, "a"),
              ElementsAre(is_paused(true), is_paused(false)));
  EXPECT_THAT(list_functions(*this, *service_, "unknown"), IsEmpty());
}

TEST_F(TiersInMemory, FunctionsArePagedOverManyAccountsAndBothTiers) {
  flood(210, [](std::size_t index) {
    return job_for(std::to_string(index), fmt::format("f{}", index % 7));
  });
  move("3", kGoldShard);

  std::vector<std::int64_t> ready;
  FunctionQuery query{.page = {.limit = 3}};
  do {
    const Page<FunctionSummary> page = must(run(service_->functions(query)));
    for (const FunctionSummary& function : page.items) {
      ready.push_back(function.counts.ready);
    }
    query.page.cursor = page.cursor;
  } while (!query.page.cursor.empty());

  EXPECT_EQ(ready, std::vector<std::int64_t>(7, 30));
  EXPECT_THAT(run(service_->functions({.page = {.cursor = "!"}})),
              FailsWith(Code::kInvalidArgument, "cursor"));
}

TEST(FunctionCounts, KeepTheFirstNamesWholeAndKnowWhatTheyLack) {
  FunctionCounts counts("b", 2);
  for (const char* const function : {"d", "c", "a", "b", "d", "c"}) {
    counts.add(function, {.counts = {.ready = 1}});
  }

  ASSERT_THAT(counts.entries(), ElementsAre(::testing::Key("b"), ::testing::Key("c")));
  EXPECT_EQ(counts.entries().at("c").counts.ready, 2);
  EXPECT_TRUE(counts.part("c", 1).has_value());
  EXPECT_FALSE(counts.part("c", 2).has_value());
}

TEST_P(QueueConformance, TheBacklogIsCountedWhenAQuotaComesAndAgainWhenItReturns) {
  const auto accepted_of = [&](std::size_t count) {
    const auto results = must(run(service_->enqueue(std::vector(count, job_for("a", "g")))));
    return std::ranges::count_if(results, [](const auto& result) { return result.has_value(); });
  };

  enqueue(std::vector(3, job_for("a")));
  set("a", {.max_backlog = 5});
  EXPECT_EQ(accepted_of(4), 2);
  ASSERT_THAT(lease(2), SizeIs(2));
  EXPECT_EQ(accepted_of(4), 2);

  set("a", AccountSettings{});
  EXPECT_EQ(accepted_of(4), 4);
  set("a", {.max_backlog = 10});
  EXPECT_EQ(accepted_of(4), 1);
}

}  // namespace
}  // namespace levee::queue
