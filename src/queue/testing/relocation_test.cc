#include "queue/moves/relocation.h"

#include "queue/directory/pairing.h"
#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using ::testing::ElementsAre;

// A queue with a directory, a job in flight and one that spans pages, and an empty database.
class Relocating : public QueueHarness {
 public:
  explicit Relocating(const kv::MakeKvSite& make_site)
      : QueueHarness(make_site(), make_site()), new_site_(make_site()) {
    NewJob large = job_for("a", "f", "", "large");
    large.payload = {std::string(kMaxPayloadBytes, 'p')};
    enqueue({job_for("a", "f", "", "held"), large, job_for("b", "g", "", "elsewhere")});
    held_ = lease(1, {"f"});
    move("b", kGoldShard);

    stop_service();
    new_kv_ = std::make_unique<kv::FaultyKv>(new_site_->open(clock_), fault_plan_);
  }

  Result<Relocated> relocate_with(kv::Fault fault = kv::Fault::kNone, int commit = 0) {
    fault_plan_.fault_of = [=](const kv::Transaction& /*transaction*/) mutable {
      return commit-- == 0 ? fault : kv::Fault::kNone;
    };
    Result<Relocated> result = run(relocate(*kv_, *new_kv_, ++attempts_));

    fault_plan_.fault_of = kv::FaultPlan().fault_of;
    fault_plan_.has_crashed = false;
    return result;
  }

  Result<PairedQueue> start_on_old() { return run(pair_databases({{"default", kv_.get()}}, 1)); }

  void expect_all_in_new() {
    EXPECT_THAT(start_on_old(), FailsWith(Code::kFailedPrecondition, "has been relocated"));
    std::swap(kv_, new_kv_);
    std::swap(site_, new_site_);
    restart_service();

    EXPECT_EQ(account("b").shard, kGoldShard);
    EXPECT_THAT(ids_of(lease(5, {"g"})), ElementsAre("elsewhere"));
    complete(held_);
    EXPECT_EQ(find("a", "held").state, JobState::kCompleted);
  }

  Result<Relocated> relocate_onto_gold() { return run(relocate(*kv_, *gold_kv_, 1)); }

 private:
  std::unique_ptr<kv::KvSite> new_site_;
  std::unique_ptr<kv::FaultyKv> new_kv_;
  std::vector<Job> held_;
  std::uint64_t attempts_ = 0;
};

TEST_P(QueueMoves, ARelocationThatCrashesAtAnyCommitIsFinishedByRunningItAgain) {
  for (const kv::Fault crash : {kv::Fault::kCrashBeforeCommit, kv::Fault::kCrashAfterCommit}) {
    int commit = 0;
    for (bool has_crashed = true; has_crashed; ++commit) {
      SCOPED_TRACE(commit);
      Relocating queue(GetParam());

      has_crashed = !queue.relocate_with(crash, commit);
      if (const Result<Relocated> again = queue.relocate_with(); !again) {
        EXPECT_THAT(again, FailsWith(Code::kFailedPrecondition, "relocated to that database"));
      }
      queue.expect_all_in_new();
      EXPECT_EQ(queue.lease_one().payload.bytes.size(), kMaxPayloadBytes);
    }
    EXPECT_GT(commit, 6);
  }
}

TEST_P(QueueMoves, AJobThatEndsBetweenTwoAttemptsAtARelocationStaysEnded) {
  constexpr int kAfterTheFirstPages = 4;
  Relocating queue(GetParam());
  ASSERT_FALSE(queue.relocate_with(kv::Fault::kCrashAfterCommit, kAfterTheFirstPages));

  queue.restart_service();
  queue.complete(queue.lease(1, {"f"}));
  queue.stop_service();

  must(queue.relocate_with());
  queue.expect_all_in_new();
  EXPECT_EQ(queue.counts("a"), Counts());
}

TEST_P(QueueMoves, ARelocationRefusesADatabaseThatIsInUse) {
  Relocating queue(GetParam());
  EXPECT_THAT(queue.relocate_onto_gold(), FailsWith(Code::kFailedPrecondition, "isn't empty"));
  EXPECT_TRUE(queue.start_on_old());
}

}  // namespace
}  // namespace levee::queue
