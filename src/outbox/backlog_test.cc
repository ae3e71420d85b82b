#include "outbox/backlog.h"

#include "base/testing/support.h"
#include "outbox/jobs.h"

namespace levee::outbox {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

queue::NewJob job_of(std::string account) {
  return {.path = {std::move(account), "default", "f"}};
}

messages::OutboxEntry entry_with(const std::vector<queue::NewJob>& jobs, std::int64_t version = 7) {
  return {.version = messages::Version{version},
          .ids = {messages::MessageId{5}},
          .jobs = encode_jobs(jobs)};
}

std::vector<std::string> accounts_of_items(const Batch& batch) {
  std::vector<std::string> accounts;
  accounts.reserve(batch.items.size());
  for (const Batch::Item& item : batch.items) {
    accounts.push_back(item.job->path.account);
  }
  return accounts;
}

TEST(OutboxEntries, AJobGetsItsMessageItsDueTimeAndAnId) {
  std::vector jobs = {job_of("a"), job_of("a")};
  jobs[0].id = "own";
  jobs[1].delay = 1min;

  const EntryPtr entry = must(unpack("c", entry_with(jobs)));
  const queue::JobMessage message{.channel = "c", .ids = {5}, .version = 7};
  EXPECT_EQ(entry->jobs[0]->message, message);
  EXPECT_EQ(entry->jobs[0]->id, "own");
  EXPECT_EQ(entry->jobs[0]->run_at, std::nullopt);
  EXPECT_EQ(entry->jobs[1]->id, message.job_id_prefix() + "1");
  EXPECT_EQ(entry->jobs[1]->run_at, time_of(messages::Version{7}) + 1min);

  EXPECT_NE(must(unpack("d", entry_with(jobs)))->jobs[1]->id, entry->jobs[1]->id);
}

TEST(OutboxEntries, ARemainderGivesTheSameJobsAgain) {
  std::vector jobs = {job_of("a"), job_of("b")};
  jobs[1].delay = 1min;
  const EntryPtr entry = must(unpack("c", entry_with(jobs)));

  entry->jobs[0] = nullptr;
  const EntryPtr again = must(unpack("c", entry->remainder()));
  ASSERT_EQ(again->jobs.size(), 1);
  EXPECT_EQ(encode_jobs({*again->jobs[0]}), encode_jobs({*entry->jobs[1]}));

  entry->jobs[1] = nullptr;
  EXPECT_THAT(entry->remainder().jobs, IsEmpty());
}

TEST(OutboxEntries, ADamagedOneIsNamed) {
  EXPECT_THAT(unpack("c", {.version = messages::Version{7}, .jobs = "junk"}),
              FailsWith(Code::kInvalidArgument, "entry 7"));
  EXPECT_THAT(unpack("c", entry_with({job_of("")})), FailsWith(Code::kInvalidArgument, "account"));
}

class OutboxBacklog : public ::testing::Test {
 protected:
  bool add(const std::string& account, Backlog::Source source = Backlog::Source::kWrite) {
    return backlog_.add(must(unpack("c", entry_with({job_of(account)}, ++version_))), source);
  }

  void accept(const Batch& batch) {
    for (const Batch::Item& item : batch.items) {
      backlog_.accept(item);
    }
  }

  Metrics metrics_;
  std::int64_t version_ = 0;
  int sweeps_wanted_ = 0;
  Backlog backlog_{8 << 20, [this] { ++sweeps_wanted_; }, metrics_};
};

TEST_F(OutboxBacklog, AccountsShareABatchRoundRobin) {
  for (const char* const account : {"a", "a", "a", "b", "c", "c"}) {
    add(account);
  }
  EXPECT_THAT(accounts_of_items(backlog_.claim_shared_batch()),
              ElementsAre("a", "b", "c", "a", "c", "a"));
  EXPECT_FALSE(backlog_.has_unclaimed());

  backlog_.release("b");
  EXPECT_THAT(accounts_of_items(backlog_.claim_shared_batch()), ElementsAre("b"));
}

TEST_F(OutboxBacklog, AccountsThatPileUpLeaveRoomForOthers) {
  for (int number = 0; number < 20; ++number) {
    while (add(std::to_string(number))) {
    }
  }
  EXPECT_TRUE(add("quiet"));
}

TEST_F(OutboxBacklog, AnAccountThatOverflowedAsksForASweepOnceItHasDrained) {
  while (add("a")) {
  }
  EXPECT_TRUE(add("a", Backlog::Source::kSweep));
  EXPECT_EQ(sweeps_wanted_, 0);

  for (Batch batch = backlog_.claim_shared_batch(); !batch.items.empty();
       batch = backlog_.batch_of("a")) {
    EXPECT_LE(batch.items.size(), queue::kMaxBatch);
    accept(batch);
  }
  backlog_.release("a");
  EXPECT_EQ(sweeps_wanted_, 1);
}

TEST_F(OutboxBacklog, AnEntryIsHeldUntilItIsSettled) {
  add("a");
  EXPECT_THAT(backlog_.changed_channels(), IsEmpty());

  accept(backlog_.claim_shared_batch());
  EXPECT_THAT(backlog_.changed_channels(), ElementsAre("c"));
  const std::vector<EntryPtr> changed = backlog_.take_changed("c");
  EXPECT_TRUE(backlog_.holds("c", messages::Version{1}));

  backlog_.erase(changed.at(0));
  EXPECT_FALSE(backlog_.holds("c", messages::Version{1}));
}

TEST_F(OutboxBacklog, ALostChannelIsForgottenEvenDuringACall) {
  add("a");
  const Batch batch = backlog_.claim_shared_batch();
  backlog_.keep_only([](std::string_view /*channel*/) { return false; });

  accept(batch);
  backlog_.release("a");
  EXPECT_FALSE(backlog_.has_unclaimed());
  EXPECT_THAT(backlog_.changed_channels(), IsEmpty());
}

TEST_F(OutboxBacklog, ErasedEntriesAreNotRelayedEvenIfASweepHasReadThem) {
  add("a");
  backlog_.drop_erased("c", messages::Version{2});
  add("b", Backlog::Source::kSweep);
  add("later");

  EXPECT_FALSE(backlog_.holds("c", messages::Version{1}));
  EXPECT_THAT(accounts_of_items(backlog_.claim_shared_batch()), ElementsAre("later"));
}

}  // namespace
}  // namespace levee::outbox
