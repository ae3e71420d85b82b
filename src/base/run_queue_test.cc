#include "base/run_queue.h"

#include <map>

#include <gmock/gmock.h>

namespace levee {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

// Work takes exactly the time that it says, so the tests count turns.
class LoopTime : public ::testing::Test {
 protected:
  void add(const std::string& account, int count, nanoseconds cost) {
    const TenantId tenant = Tenant::of_account(account).id();
    for (int index = 0; index < count; ++index) {
      queue_.push(tenant, [=, this] {
        EXPECT_EQ(current_tenant(), tenant);
        started_.try_emplace(account, now_);
        used_[account] += cost;
        now_ += cost;
      });
    }
  }

  void run_for(nanoseconds time) {
    for (const nanoseconds end = now_ + time; now_ < end && !queue_.empty();) {
      queue_.run_slice();
    }
  }

  nanoseconds now_{0};
  std::map<std::string, nanoseconds> started_;
  std::map<std::string, nanoseconds> used_;
  RunQueue queue_{[this] { return now_; }};
};

TEST_F(LoopTime, AQuietTenantWaitsForOneQuantumOfAFlood) {
  add("flood", 10'000, 10us);
  run_for(5ms);

  const nanoseconds arrived = now_;
  add("quiet", 1, 10us);
  run_for(5ms);
  EXPECT_LE(started_.at("quiet") - arrived, RunQueue::kQuantum);
}

TEST_F(LoopTime, TenantsShareTheTimeAndNotTheTurns) {
  add("cheap", 20'000, 5us);
  add("costly", 100, 1ms);
  run_for(100ms);

  EXPECT_LE(std::chrono::abs(used_["cheap"] - used_["costly"]), 1ms);
}

TEST_F(LoopTime, ATenantThatPausesKeepsItsDebt) {
  add("steady", 20'000, 10us);
  for (int slice = 0; slice < 100; ++slice) {
    add("bursts", queue_.size_of(Tenant::of_account("bursts").id()) == 0 ? 1 : 0, 2ms);
    queue_.run_slice();
  }

  EXPECT_LE(std::chrono::abs(used_["steady"] - used_["bursts"]), 2ms);
}

TEST_F(LoopTime, AStreamOfNewTenantsStarvesNoOldOne) {
  add("old", 10, 2 * RunQueue::kQuantum);
  for (int newcomer = 0; newcomer < 1000; newcomer += 5) {
    for (int index = 0; index < 5; ++index) {
      add(std::to_string(newcomer + index), 1, RunQueue::kQuantum);
    }
    queue_.run_slice();
  }

  EXPECT_EQ(used_["old"], 20 * RunQueue::kQuantum);
}

TEST_F(LoopTime, TheLoopSeesItsSocketsAfterEachSlice) {
  add("flood", 10'000, 10us);
  queue_.run_slice();
  EXPECT_EQ(now_, RunQueue::kSlice);
}

}  // namespace
}  // namespace levee
