#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;
using ::testing::SizeIs;

NewJob document_event(std::string payload, std::string id = "") {
  NewJob job = job_for("a", "f", "", std::move(id));
  job.payload.bytes = std::move(payload);
  job.debounce = Debounce{.key = "doc", .period = 10s};
  return job;
}

Enqueued send_event(QueueHarness& queue, Service& service, NewJob job) {
  return must(must(queue.run(service.enqueue({std::move(job)}))).at(0));
}

TEST_P(QueueConformance, ADebouncedJobTakesThePlaceOfTheWaitingOneAndRestartsThePeriod) {
  NewJob first = document_event(std::string(200'000, '1'));
  first.expires_at = clock_.now() + 12s;
  const std::string id = enqueue({first}).at(0);

  pass(9s);
  restart();
  NewJob second = document_event("2");
  second.key = "k";
  second.priority = 3;
  const Enqueued reply = send_event(*this, *service_, second);
  EXPECT_TRUE(reply.debounced);
  EXPECT_EQ(reply.id, id);
  EXPECT_EQ(counts("a"), (Counts{.scheduled = 1}));

  pass(10s - 1ms);
  EXPECT_THAT(lease(), IsEmpty());
  pass(1ms);
  const Job job = lease_one();
  EXPECT_EQ(job.payload.bytes, "2");
  EXPECT_EQ(job.key, "k");
  EXPECT_EQ(job.priority, 3);

  complete({job});
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_P(QueueConformance, MaxWaitBoundsAStreamOfEvents) {
  for (int event = 0; event < 5; ++event) {
    EXPECT_THAT(lease(), IsEmpty());
    NewJob job = document_event(std::to_string(event));
    job.debounce->max_wait = 25s;
    enqueue({job});
    pass(5s);
  }
  EXPECT_EQ(lease_one().payload.bytes, "4");
}

TEST_P(QueueConformance, AnEventAfterTheStartOrACancelIsANewJob) {
  enqueue({document_event("1")});
  pass(10s);
  must(report(lease_one(), Release{}));

  const Enqueued second = send_event(*this, *service_, document_event("2"));
  EXPECT_FALSE(second.debounced);
  must(run(service_->cancel({"a", second.id})));
  EXPECT_FALSE(send_event(*this, *service_, document_event("3")).debounced);

  pass(10s);
  const std::vector<Job> jobs = lease(10);
  ASSERT_THAT(jobs, SizeIs(2));
  EXPECT_EQ(jobs[0].payload.bytes, "1");
  EXPECT_EQ(jobs[1].payload.bytes, "3");
}

TEST_P(QueueConformance, OnlyTheSamePathAndDebounceKeyAreDebounced) {
  std::vector jobs(5, document_event("1"));
  jobs[1].path.function = "g";
  jobs[2].path.environment = "staging";
  jobs[3].debounce->key = "other";

  const std::vector<std::string> ids = enqueue(jobs);
  EXPECT_EQ(ids[4], ids[0]);
  EXPECT_EQ(counts("a"), (Counts{.scheduled = 4}));
}

TEST_P(QueueConformance, ARepeatedEventDoesNotBringItsPayloadBack) {
  NewJob last = document_event("3", "z");
  last.key = "k";
  enqueue({document_event("1", "x"), document_event("2", "y"), last});
  EXPECT_EQ(find("a", "y").debounced_into, "x");

  for (const NewJob& repeat : {document_event("1", "x"), document_event("2", "y")}) {
    const Enqueued reply = send_event(*this, *service_, repeat);
    EXPECT_TRUE(reply.duplicate);
    EXPECT_EQ(reply.id, "x");
  }

  pass(10s);
  const Job job = lease_one();
  EXPECT_EQ(job.payload.bytes, "3");
  complete({job});
  pass(kIdRetention);
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_P(QueueConformance, TheJobOfAnOlderWriteDoesNotReplaceANewerOnes) {
  const auto event_of_write = [](std::int64_t version) {
    const JobMessage message{.channel = "c", .ids = {1}, .version = version};
    NewJob job = document_event(std::to_string(version), message.job_id_prefix() + "0");
    job.message = message;
    return job;
  };

  const std::string id = enqueue({event_of_write(1), event_of_write(3), event_of_write(2)}).at(0);
  EXPECT_EQ(find("a", id).payload.bytes, "3");

  must(run(service_->cancel({"a", id})));
  enqueue({event_of_write(1), event_of_write(2), event_of_write(3)});
  EXPECT_EQ(counts("a"), Counts{});
}

TEST_P(QueueMoves, ADebounceGoesOnAfterAMove) {
  NewJob job = document_event("1");
  job.debounce->period = 1h;
  const std::string id = enqueue({job}).at(0);

  move("a", kGoldShard);
  EXPECT_EQ(send_event(*this, *service_, document_event("2")).id, id);
  pass(11s);
  EXPECT_EQ(lease_one().payload.bytes, "2");
}

TEST_F(QueueInMemory, ABadDebounceIsRefusedByName) {
  std::vector jobs(4, document_event("1"));
  jobs[0].debounce->key = "";
  jobs[1].debounce->period = 0s;
  jobs[2].debounce->max_wait = -1s;
  jobs[3].delay = 1s;

  const std::vector<std::string> causes = {"debounce.key", "period_ms", "max_wait_ms", "delay_ms"};
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    EXPECT_THAT(run(service_->enqueue({jobs[index]})),
                FailsWith(Code::kInvalidArgument, causes[index]));
  }
}

}  // namespace
}  // namespace levee::queue
