#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

class StepOrder : public QueueInMemory {
 protected:
  // The request's name is added to `answered_` with its reply.
  void start_lease(const std::string& name, std::int64_t max_jobs) {
    loop_.spawn(keep_result(service_->lease({.max_jobs = max_jobs}, {}), replies_.emplace_back()),
                [=, this] { answered_.push_back(name); });
  }

  std::ptrdiff_t answered_before(const std::string& name) const {
    return std::ranges::find(answered_, name) - answered_.begin();
  }

  std::vector<std::string> answered_;

 private:
  std::list<std::optional<Result<std::vector<Job>>>> replies_;
};

TEST_F(StepOrder, ASmallLeaseWaitsForOneRoundOfLargeOnesAtMost) {
  flood(11'000, [](std::size_t /*index*/) { return job_for("flood"); });
  for (int worker = 0; worker < 10; ++worker) {
    start_lease("large", 1000);
  }
  start_lease("small", 1);
  pass(Duration(0));

  ASSERT_EQ(answered_.size(), 11);
  EXPECT_LE(answered_before("small"), 3);
}

TEST_F(StepOrder, RoundsFullOfSmallLeasesDoNotStarveALargeOne) {
  flood(6000, [](std::size_t /*index*/) { return job_for("flood"); });
  start_lease("first", 1);
  start_lease("large", 100);
  for (int worker = 0; worker < 5000; ++worker) {
    start_lease("small", 1);
  }
  pass(Duration(0));

  ASSERT_EQ(answered_.size(), 5002);
  EXPECT_LE(answered_before("large"), 2500);
}

}  // namespace
}  // namespace levee::queue
