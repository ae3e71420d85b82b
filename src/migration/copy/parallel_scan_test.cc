#include "migration/copy/parallel_scan.h"

#include <set>

#include "base/testing/support.h"
#include "base/text.h"
#include "migration/copy/pace.h"

namespace levee::migration {
namespace {

using namespace std::chrono_literals;
using messages::ScanRange;

// Visits the numbers below a thousand. A range that holds a bad one fails whole.
class NumberWork final : public RangeWork {
 public:
  static constexpr int kCount = 1000;

  Task<Result<std::vector<ScanRange>>> split(std::size_t /*wanted*/) override {
    co_return std::vector{range(0, kCount / 2), range(kCount / 2, kCount)};
  }

  std::vector<ScanRange> subdivide(const ScanRange& whole) const override {
    const auto [begin, end] = bounds(whole);
    const int middle = (begin + end) / 2;
    return middle > begin ? std::vector{range(begin, middle), range(middle, end)}
                          : std::vector<ScanRange>();
  }

  std::string describe(const ScanRange& whole) const override {
    return whole.begin + " to " + whole.end;
  }
  std::size_t best_step_size() const override { return 10; }

  Task<Result<>> check_stores() override {
    co_return is_down ? fail(Code::kUnavailable, "down") : Result<>();
  }

  Task<Result<Step>> step(const ScanRange& whole, std::size_t limit) override {
    const auto [begin, end] = bounds(whole);
    if (is_down || bad.lower_bound(begin) != bad.lower_bound(end)) {
      co_return fail(Code::kUnavailable, "unreadable");
    }

    const int until = std::min<int>(end, begin + limit);
    for (int number = begin; number < until; ++number) {
      visited.insert(number);
    }
    if (stop_after && visited.size() >= *stop_after) {
      stop.request_stop();
    }
    co_return Step{static_cast<std::size_t>(until - begin),
                   until < end ? std::optional(range(until, end)) : std::nullopt};
  }

  std::set<int> bad;
  bool is_down = false;
  std::multiset<int> visited;
  std::optional<std::size_t> stop_after;
  std::stop_source stop;

 private:
  static ScanRange range(int begin, int end) {
    return {std::to_string(begin), std::to_string(end)};
  }
  static std::pair<int, int> bounds(const ScanRange& whole) {
    return {*parse_number<int>(whole.begin), *parse_number<int>(whole.end)};
  }
};

// A clock whose alarms are due at once.
class NoDelayClock final : public Clock {
 public:
  Time now() const override { return system_.now(); }
  std::unique_ptr<Alarm> set_alarm(Duration /*delay*/, Callback callback) override {
    return system_.set_alarm(Duration(0), std::move(callback));
  }

 private:
  SystemClock system_;
};

class ParallelScans : public ::testing::Test {
 protected:
  v1::MigrationStatus::Work run(ParallelScan::Options options = {}) {
    options.checkpoint_file = folder_.path() / "checkpoints";
    options.pace = must(merged_pace({}, options.pace));

    ParallelScan scan(work_, std::move(options), loops_, clock_);
    outcome_ = block_on(loops_.at(0), scan.run(work_.stop.get_token()));
    work_.stop = {};
    work_.stop_after.reset();
    return scan.status("run it again");
  }

  void expect_each_visited_once() {
    EXPECT_EQ(work_.visited.size(), NumberWork::kCount);
    EXPECT_EQ(std::set(work_.visited.begin(), work_.visited.end()).size(), NumberWork::kCount);
  }

  TemporaryFolder folder_;
  NoDelayClock clock_;
  Loops loops_{1};
  NumberWork work_;
  Result<bool> outcome_;
};

TEST_F(ParallelScans, GoOnFromTheirCheckpointsWithAnotherParallelism) {
  work_.stop_after = 300;
  EXPECT_LT(run().progress(), 1);
  EXPECT_FALSE(must(outcome_));

  v1::Pace alone;
  alone.set_parallelism(1);
  EXPECT_EQ(run({.pace = alone}).records(), NumberWork::kCount);
  EXPECT_TRUE(must(outcome_));
  expect_each_visited_once();

  EXPECT_EQ(run({.name = "another scan"}).records(), NumberWork::kCount);
  EXPECT_EQ(work_.visited.size(), 2 * NumberWork::kCount);
}

TEST_F(ParallelScans, SubdivideDownToWhatFailsNameItAndNeverSucceedOverIt) {
  work_.bad = {123};
  const v1::MigrationStatus::Work stuck = run();
  EXPECT_FALSE(must(outcome_));
  EXPECT_TRUE(stuck.halted());
  EXPECT_EQ(stuck.records(), NumberWork::kCount - 1);
  ASSERT_EQ(stuck.stuck_ranges_size(), 1);
  EXPECT_EQ(stuck.stuck_ranges(0).range(), "123 to 124");
  EXPECT_EQ(stuck.stuck_ranges(0).error(), "unreadable");
  EXPECT_EQ(stuck.stuck_ranges(0).mend(), "run it again");

  work_.bad.clear();
  EXPECT_TRUE(run().halted()) << "it stays stuck across a restart";
  EXPECT_EQ(run({.retries_stuck = true}).progress(), 1);
  expect_each_visited_once();
}

TEST_F(ParallelScans, StopSubdividingWhereEverythingFails) {
  for (int number = 0; number < NumberWork::kCount; ++number) {
    work_.bad.insert(number);
  }
  EXPECT_LT(run().open_ranges(), 100);
}

TEST_F(ParallelScans, BlameNoRangeForAStoreThatIsDown) {
  work_.is_down = true;
  const v1::MigrationStatus::Work status = run({.fails_if_store_is_down = true});

  EXPECT_THAT(outcome_, FailsWith(Code::kUnavailable, "down"));
  EXPECT_EQ(status.open_ranges(), 2);
  EXPECT_TRUE(status.stuck_ranges().empty());
}

}  // namespace
}  // namespace levee::migration
