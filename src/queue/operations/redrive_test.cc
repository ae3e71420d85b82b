#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

class BoundedRedrive : public QueueInMemory {
 protected:
  void bury(std::size_t count, const std::string& function) {
    flood(count, [&](std::size_t /*index*/) { return job_for("a", function); });
    for (const Job& job : lease(static_cast<std::int64_t>(count), {function})) {
      must(report(job, Fail{.permanent = true}));
    }
  }

  std::int64_t redrive(const RedrivePreview& preview) {
    return must(run(service_->redrive(
        {.account = "a", .died_before = preview.died_before, .limit = preview.jobs})));
  }
};

TEST_F(BoundedRedrive, RevivesOnlyWhatThePreviewCountedEvenIfRepeated) {
  bury(250, "early");
  const RedrivePreview preview = must(run(service_->preview_redrive({"a"})));
  EXPECT_EQ(preview.jobs, 250);

  pass(1s);
  bury(300, "late");
  EXPECT_EQ(redrive(preview), 250);
  EXPECT_EQ(redrive(preview), 0);
  EXPECT_EQ(lease(1000, {"early"}).size(), 250);
}

TEST_F(BoundedRedrive, TheLimitLeavesOutJobsThatDiedInThePreviewsMillisecond) {
  bury(3, "early");
  const RedrivePreview preview = must(run(service_->preview_redrive({"a"})));

  pass(1us);
  bury(3, "late");
  EXPECT_EQ(redrive(preview), 3);
  EXPECT_EQ(lease(1000, {"early"}).size(), 3);
}

TEST_F(BoundedRedrive, APreviewAppliesTheFilterAndChangesNothing) {
  bury(210, "one");
  bury(5, "other");

  const RedriveRequest request{.account = "a", .filter = {.function = "other"}};
  EXPECT_EQ(must(run(service_->preview_redrive(request))).jobs, 5);
  EXPECT_EQ(counts("a"), (Counts{.dead = 215}));
}

}  // namespace
}  // namespace levee::queue
