#include "base/loop.h"

#include "base/offload.h"
#include "base/signal.h"
#include "base/testing/support.h"

namespace levee {
namespace {

Task<Result<int>> half_of(int number) {
  co_await yield();
  if (number % 2 != 0) {
    co_return invalid("{} is odd", number);
  }
  co_return number / 2;
}

Task<Result<int>> quarter_on(Loop& loop, int number) {
  const int half = LEVEE_CO_TRY(co_await run_on(loop, half_of(number)));
  co_return co_await half_of(half);
}

TEST(Tasks, ResultsAndErrorsCrossLoops) {
  Loops loops(2);
  std::vector<Task<Result<int>>> tasks;
  tasks.push_back(quarter_on(loops.at(1), 12));
  tasks.push_back(quarter_on(loops.at(1), 7));

  const auto results = block_on(loops.at(0), run_all(std::move(tasks)));
  EXPECT_EQ(must(results[0]), 3);
  EXPECT_THAT(results[1], FailsWith(Code::kInvalidArgument, "7 is odd"));
}

Task<TenantId> tenant_after_yield() {
  co_await yield();
  co_return current_tenant();
}

// The tenants that a task and its children see, as it waits in each way that there is.
Task<std::vector<TenantId>> tenants_seen(TenantId tenant, Loop& other) {
  co_await continue_as(tenant);

  std::vector<Task<TenantId>> children;
  children.push_back(tenant_after_yield());
  children.push_back(run_on(other, tenant_after_yield()));
  std::vector<TenantId> seen = co_await run_all(std::move(children));
  seen.push_back(current_tenant());

  co_await run_on(other, tenant_after_yield(), Tenant::of_account("other").id());
  seen.push_back(current_tenant());

  co_await offload(2 * kMaxBytesOnLoop, [] {});
  seen.push_back(current_tenant());

  co_await suspend_here([](Callback resume) { Loop::current().post(std::move(resume)); });
  seen.push_back(current_tenant());
  co_return seen;
}

TEST(Tasks, ATaskKeepsItsTenantWhereverItWaits) {
  Loops loops(2);
  const TenantId acme = Tenant::of_account("acme").id();
  EXPECT_EQ(block_on(loops.at(0), tenants_seen(acme, loops.at(1))), std::vector(6, acme));
}

Task<TenantId> tenant_of_background_task() {
  co_await continue_as(Tenant::of_account("acme").id());

  std::optional<TenantId> seen;
  Signal done;
  Loop::current().spawn(keep_result(tenant_after_yield(), seen), [&] { done.notify_all(); });
  co_await done.wait();
  co_return *seen;
}

TEST(Tasks, ABackgroundTaskHasNoTenant) {
  Loop loop;
  EXPECT_EQ(run_to_end(loop, tenant_of_background_task()), TenantId::kNone);
}

TEST(Tasks, OnlyLargeWorkLeavesTheLoop) {
  Loop loop;
  const auto is_on_loop = [&] { return loop.is_current(); };
  EXPECT_TRUE(run_to_end(loop, offload(kMaxBytesOnLoop, is_on_loop)));
  EXPECT_FALSE(run_to_end(loop, offload(kMaxBytesOnLoop + 1, is_on_loop)));
}

}  // namespace
}  // namespace levee
