#include "kv/codec.h"
#include "queue/check/audit.h"
#include "queue/directory/directory.h"
#include "queue/storage/keys.h"
#include "queue/testing/audit.h"
#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

const std::string kLeaver = "leaver";
const ScheduleSettings kLeaversSchedule{.timing = {.cron = "@yearly"}, .job = job_for("")};

// Gives the account a schedule, settings, token buckets, and 305 jobs of all kinds. Returns the one
// that is leased.
Job fill_leaver(QueueHarness& queue, Service& service) {
  queue.set(kLeaver, "f", {.key_limits = {.rate = RateLimit{1, 24h, 1}}});
  must(queue.run(service.put_schedule({kLeaver, "yearly"}, kLeaversSchedule)));

  queue.enqueue({job_for(kLeaver, "f", "k1", "done"), job_for(kLeaver, "f", "k2", "dead"),
                 job_for(kLeaver, "f", "k3", "cancelled"), job_for(kLeaver, "f", "k4", "held")});
  std::map<std::string, Job> leased;
  for (Job& job : queue.lease(4)) {
    leased[job.id] = job;
  }
  must(queue.report(leased.at("done"), Complete{.result = "\"the result\""}));
  must(queue.report(leased.at("dead"), Fail{.error = "for good", .permanent = true}));
  must(queue.run(service.cancel({kLeaver, "cancelled"})));

  NewJob large = job_for(kLeaver, "g", "", "large");
  large.payload = {std::string(kMaxPayloadBytes, 'p')};
  large.delay = 1h;
  queue.enqueue({large});
  queue.flood(300, [](std::size_t index) {
    NewJob job = job_for(kLeaver, "g", "", fmt::format("blocked {}", index));
    job.after = {index == 0 ? "large" : fmt::format("blocked {}", index / 2)};
    return job;
  });
  return leased.at("held");
}

// Calls `after_step` after each step, and returns their sum.
ErasedJobs erase_leaver(QueueHarness& queue, const std::unique_ptr<Service>& service,
                        const std::function<void()>& after_step) {
  ErasedJobs sum;
  while (!sum.is_last) {
    const ErasedJobs step = must(queue.run_with_clock(service->erase_account(kLeaver)));
    sum = {sum.jobs + step.jobs, sum.schedules + step.schedules, step.is_last};
    after_step();
  }
  return sum;
}

void expect_consistent(QueueHarness& queue, kv::Kv& kv) {
  must(queue.run(kv.read([](kv::Reader& reader) {
    audit_database(reader, [](const std::string& problem) { ADD_FAILURE() << problem; });
  })));
}

void expect_no_leaver(QueueHarness& queue, kv::Kv& kv) {
  must(queue.run(kv.read([](kv::Reader& reader) {
    EXPECT_THAT(traces_of(reader, kLeaver), IsEmpty());
    EXPECT_THAT(audit_problems(reader), IsEmpty());
  })));
}

TEST_P(QueueConformance, AnErasedAccountLeavesNothingAndItsNameIsFree) {
  const Job held = fill_leaver(*this, *service_);
  enqueue({job_for("stayer", "f", "", "kept")});

  int steps = 0;
  const ErasedJobs erased = erase_leaver(*this, service_, [&] {
    expect_consistent(*this, *kv_);
    if (++steps == 2) {
      restart();
    }
  });
  EXPECT_EQ(erased.jobs, 305);
  EXPECT_EQ(erased.schedules, 1);
  expect_no_leaver(*this, *kv_);
  EXPECT_FALSE(must(run(service_->has_account(kLeaver))));
  EXPECT_FALSE(report(held, Fail{.error = "too late"}));

  enqueue({job_for(kLeaver, "f", "k1", "done")});
  EXPECT_THAT(ids_of(lease(9)), ::testing::UnorderedElementsAre("kept", "done"));
}

TEST_F(QueueInMemory, AnAccountThatIsBeingErasedGivesAndTakesNoJobs) {
  enqueue({job_for(kLeaver)});
  must(run(service_->erase_account(kLeaver)));

  EXPECT_THAT(lease(), IsEmpty());
  EXPECT_FALSE(must(run(service_->enqueue({job_for(kLeaver)}))).front());

  erase_leaver(*this, service_, [] {});
  enqueue({job_for(kLeaver, "f", "", "new")});
  EXPECT_THAT(ids_of(lease(9)), ElementsAre("new"));
}

TEST_F(QueueInMemory, AScheduleThatIsAddedBehindAnErasureIsErasedToo) {
  enqueue({job_for(kLeaver)});

  int steps = 0;
  const ErasedJobs erased = erase_leaver(*this, service_, [&] {
    if (++steps == 7) {
      must(run(service_->put_schedule({kLeaver, "late"}, kLeaversSchedule)));
    }
    expect_consistent(*this, *kv_);
  });
  EXPECT_EQ(erased.schedules, 1);
  expect_no_leaver(*this, *kv_);
}

TEST_F(QueueInMemory, ErasingAnUnknownAccountDoesNotCreateIt) {
  EXPECT_TRUE(must(run(service_->erase_account(kLeaver))).is_last);
  EXPECT_FALSE(must(run(service_->has_account(kLeaver))));
}

TEST_P(QueueMoves, AnAccountIsErasedFromBothTiersOfItsMove) {
  fill_leaver(*this, *service_);
  must(run_with_clock(service_->shards().move(kLeaver, kGoldShard)));

  EXPECT_EQ(erase_leaver(*this, service_, [] {}).jobs, 305);
  expect_no_leaver(*this, *kv_);
  expect_no_leaver(*this, *gold_kv_);
}

// A server that has stalled may still take a step of the erased account's move.
TEST_P(QueueMoves, AnAccountStartsAboveTheEpochOfItsErasedNamesake) {
  const auto epoch = [&] {
    AccountRecord record;
    must(run(kv_->read([&](kv::Reader& reader) {
      record = kv::load<AccountRecord>(reader, keys::account(kLeaver));
      EXPECT_EQ(kv::load<DirectoryEntry>(reader, keys::entry(kLeaver)).epoch, record.epoch);
    })));
    return record.epoch;
  };
  enqueue({job_for(kLeaver)});
  const std::int64_t first_epoch = epoch();

  // The erasure moves it back, which makes two moves.
  must(run_with_clock(service_->shards().move(kLeaver, kGoldShard)));
  erase_leaver(*this, service_, [] {});

  enqueue({job_for(kLeaver)});
  EXPECT_GT(epoch(), first_epoch + 2);
}

}  // namespace
}  // namespace levee::queue
