// The jobs that an outbox sends, which may arrive more than once.

#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

NewJob job_of_message(std::string id, std::string function = "f", std::int64_t version = 1) {
  NewJob job = job_for("a", std::move(function), "", std::move(id));
  job.message = JobMessage{.channel = "c", .ids = {-5}, .version = version};
  return job;
}

TEST_P(QueueConformance, AJobKeepsItsMessageAfterItHasEnded) {
  const NewJob wanted = job_of_message("j");
  enqueue({wanted});
  restart();

  const Job job = lease_one();
  EXPECT_EQ(job.message, wanted.message);
  complete({job});
  EXPECT_EQ(find("a", "j").message, wanted.message);
}

TEST_P(QueueConformance, ACancelledJobIsNotEnqueuedAgainByItsOwnMessage) {
  enqueue({job_of_message("j")});
  must(run(service_->cancel({"a", "j"})));

  enqueue({job_of_message("j")});
  EXPECT_THAT(lease(), IsEmpty());

  enqueue({job_of_message("j", "f", 2)});
  EXPECT_THAT(ids_of(lease()), ElementsAre("j"));
}

TEST_P(QueueConformance, AMessagesJobWhoseIdIsTakenRunsOnceUnderAnother) {
  enqueue({job_for("a", "other", "", "j")});
  const std::string substitute = enqueue({job_of_message("j")}).at(0);
  EXPECT_NE(substitute, "j");
  EXPECT_THAT(enqueue({job_of_message("j")}), ElementsAre(substitute));

  must(run(service_->cancel({"a", "j"})));
  EXPECT_THAT(enqueue({job_of_message("j")}), ElementsAre(substitute));
  EXPECT_THAT(ids_of(lease(10)), ElementsAre(substitute));
}

TEST_P(QueueConformance, TheMessagesOfBulkDeletesCountInALeasesSize) {
  flood(200, [](std::size_t index) {
    NewJob job = job_of_message(std::to_string(index));
    job.message = {"c", std::vector<std::int64_t>(kMaxBatch, 1), /*is_deletion=*/true};
    return job;
  });

  const std::vector<Job> jobs = lease(kMaxBatch);
  EXPECT_LE(jobs.size() * jobs.at(0).message->size_bytes(), kMaxReplyBytes);
}

TEST_F(QueueInMemory, AMessagesJobIsRememberedForAnHourAfterALongOutage) {
  enqueue({job_of_message("relayed"), job_for("a", "f", "", "plain")});
  complete(lease(2));
  stop_service();
  clock_.advance(48h);
  restart();

  const auto is_known = [&](const std::string& id) {
    return run(service_->job({"a", id})).has_value();
  };
  wait_until([&] { return !is_known("plain"); });
  pass(10s);
  EXPECT_TRUE(is_known("relayed"));

  pass(1h);
  wait_until([&] { return !is_known("relayed"); });
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_F(TiersInMemory, AJobsMessageMovesWithItsAccount) {
  const NewJob wanted = job_of_message("j");
  enqueue({wanted});
  move("a", kGoldShard);
  EXPECT_EQ(find("a", "j").message, wanted.message);
}

}  // namespace
}  // namespace levee::queue
