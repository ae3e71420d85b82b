#include "queue/testing/audit.h"
#include "queue/testing/every_feature.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::StartsWith;

class MergedQueue : public QueueHarness {
 public:
  MergedQueue() : QueueHarness(kv::make_memory_site()) {}

  Service& service() { return *service_; }

  // Empties the queue.
  std::vector<std::string> take_batches() {
    std::vector<std::string> batches;
    const auto send = [&](std::string batch) { return keep(batches, std::move(batch)); };
    must(run(service_->send_everything(send, {})));
    return batches;
  }

  // Each comes twice, as after a lost reply.
  void receive(std::span<const std::string> batches) {
    for (const std::string& batch : batches) {
      must(run(service_->merge(batch)));
      must(run(service_->merge(batch)));
    }
  }

  std::vector<std::string> problems() {
    std::vector<std::string> found;
    must(run(kv_->read([&](kv::Reader& reader) { found = audit_problems(reader); })));
    return found;
  }

 private:
  static Task<Result<>> keep(std::vector<std::string>& batches, std::string batch) {
    batches.push_back(std::move(batch));
    co_return Result<>();
  }
};

NewJob job_after(std::string id, std::string prerequisite) {
  NewJob job = job_for("x", "f", "", std::move(id));
  job.after = {std::move(prerequisite)};
  return job;
}

class QueueMerge : public ::testing::Test {
 protected:
  // No job of one queue is then enqueued at the same moment as a job of the other.
  QueueMerge() { receiver_.pass(1s); }

  void merge() {
    receiver_.receive(sender_.take_batches());
    EXPECT_THAT(sender_.leftovers_and_problems(), IsEmpty());
    EXPECT_THAT(receiver_.problems(), IsEmpty());
  }

  MergedQueue sender_;
  MergedQueue receiver_;
};

TEST_F(QueueMerge, EveryFeatureGoesOnInTheOtherQueue) {
  const Job running = fill_with_every_feature(sender_, sender_.service());
  merge();

  Service& service = receiver_.service();
  EXPECT_EQ(receiver_.account("x").settings.max_backlog, 100);
  EXPECT_EQ(receiver_.find("x", "done").result, kLargePart);
  EXPECT_EQ(receiver_.find("x", "running").progress, kLargePart);
  EXPECT_THAT(receiver_.find("x", "grandchild").after, ElementsAre("child", "done"));
  EXPECT_THAT(receiver_.enqueue({debounced_event("last event", "3")}), ElementsAre("event"));

  receiver_.enqueue({job_for("other", "vendor", "", "next call")});
  EXPECT_THAT(receiver_.lease(), IsEmpty());
  receiver_.complete({running});
  EXPECT_THAT(ids_of(receiver_.lease(9)), ::testing::UnorderedElementsAre("child", "next call"));

  receiver_.pass(std::chrono::days(100));
  EXPECT_EQ(receiver_.find("x", "expiring").state, JobState::kDead);
  EXPECT_NE(must(receiver_.run(service.schedule({"x", "rare"}))).last_job_id, "");
}

TEST_F(QueueMerge, ADependentFollowsAPrerequisiteThatIsRenamed) {
  sender_.enqueue({job_for("x", "sent", "", "first"), job_after("second", "first")});
  receiver_.enqueue({job_for("x", "own", "", "first")});
  merge();

  receiver_.complete(receiver_.lease(1, {"own"}));
  const Job blocked = receiver_.find("x", "second");
  ASSERT_THAT(blocked.after, ElementsAre(StartsWith("first~")));

  const Job renamed = receiver_.lease_one();
  EXPECT_EQ(renamed.id, blocked.after.front());
  receiver_.complete({renamed});
  EXPECT_EQ(receiver_.lease_one().id, "second");
}

TEST_F(QueueMerge, AJobThatArrivesAfterItsPrerequisiteWasCancelledIsCancelled) {
  // The large payload ends a batch.
  NewJob middle = job_after("b", "a");
  middle.payload.bytes = std::string(kMaxPayloadBytes, '7');
  sender_.enqueue({job_for("x", "f", "", "a"), middle, job_after("c", "b")});

  const std::vector<std::string> batches = sender_.take_batches();
  ASSERT_EQ(batches.size(), 3);
  receiver_.receive(std::span(batches).first(1));
  must(receiver_.run(receiver_.service().cancel({"x", "b"})));
  receiver_.receive(std::span(batches).subspan(1));
  receiver_.pass(1s);

  EXPECT_EQ(receiver_.find("x", "c").last_error, "prerequisite 'b' was cancelled");
  EXPECT_THAT(ids_of(receiver_.lease(9)), ElementsAre("a"));
  EXPECT_THAT(receiver_.problems(), IsEmpty());
}

TEST_F(QueueMerge, NoDependentOfAJobThatHasJustCompletedStaysBlocked) {
  constexpr std::int64_t kDependents = 900;
  sender_.enqueue({job_for("x", "f", "", "first")});
  sender_.flood(kDependents, [](std::size_t /*index*/) { return job_after("", "first"); });
  sender_.complete({sender_.lease_one()});
  merge();

  EXPECT_EQ(receiver_.counts("x"), (Counts{.ready = kDependents}));
}

TEST_F(QueueMerge, TheReceiverKeepsItsOwnScheduleAndDebouncedJob) {
  for (MergedQueue* const queue : {&sender_, &receiver_}) {
    const std::string name = queue == &sender_ ? "sent" : "own";
    must(queue->run(queue->service().put_schedule(
        {"x", "s"}, {.timing = {.every = 1h}, .job = job_for("x", name)})));
    queue->enqueue({debounced_event(name, "1")});
  }
  merge();

  const Schedule kept = must(receiver_.run(receiver_.service().schedule({"x", "s"})));
  EXPECT_EQ(kept.settings.job.path.function, "own");
  EXPECT_THAT(receiver_.enqueue({debounced_event("", "2")}), ElementsAre("own"));
  EXPECT_EQ(receiver_.find("x", "sent").payload.bytes, "1");
}

}  // namespace
}  // namespace levee::queue
