#include "queue/storage/keys.h"
#include "queue/testing/cluster.h"
#include "queue/testing/harness.h"

// Pausing a function in every account, through its defaults.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;

class FunctionPause : public TiersInMemory {
 protected:
  // The bytes that it takes to pause, to find that there is no job, to resume and to lease one.
  std::size_t cost_of_a_pause() {
    return cost_of([&] {
      set_defaults("f", {.paused = true});
      EXPECT_THAT(lease(), ::testing::IsEmpty());
      set_defaults("f", {});
      lease_one();
    });
  }

  // A scheduler learns of this account only if it reads the pointers again.
  void plant_pointer(const std::string& account) {
    const std::string pointer = keys::pointer({{kGoldShard, Time()}, job_for(account).path});
    must(run(
        gold_kv_->transact([&](kv::Transaction& transaction) { transaction.put(pointer, ""); })));
  }
};

TEST_F(FunctionPause, CostsTheSameAtAnyNumberOfAccounts) {
  const auto job_of_account = [](std::size_t index) {
    return job_for(fmt::format("{:04}", index));
  };
  flood(10, job_of_account);
  const std::size_t with_few = cost_of_a_pause();

  flood(2000, job_of_account);
  EXPECT_LE(cost_of_a_pause(), with_few + with_few / 4);
}

TEST_F(FunctionPause, ReachesAnotherTierWithoutAReadOfItsPointers) {
  move("a", kGoldShard);
  enqueue({job_for("a")});
  pass(10s);
  plant_pointer("stray");

  set_defaults("f", {.paused = true});
  EXPECT_THAT(lease(), ::testing::IsEmpty());
  set_defaults("f", {});
  EXPECT_EQ(lease_one().path.account, "a");

  // Only a new limit brings the stray pointer in, and a lease then has to check it.
  const std::size_t without_stray = cost_of([&] { lease(); });
  set_defaults("f", {.paused = true});
  set_defaults("f", {});
  EXPECT_EQ(cost_of([&] { lease(); }), without_stray);
  set_defaults("f", {.defaults = {.limits = {.concurrency = 5}}});
  EXPECT_GT(cost_of([&] { lease(); }), without_stray);
}

class PauseOnServers : public ::testing::Test {
 protected:
  ~PauseOnServers() override { cluster_.stop(); }

  template <class T>
  T await(Task<Result<T>> task) {
    Result<T> result = cluster_.run(std::move(task));
    cluster_.run_until([] { return false; }, 2s);
    return must(std::move(result));
  }

  void set_paused(bool paused) {
    await(
        cluster_.service(0).update_defaults("f", replace_with(FunctionDefaults{.paused = paused})));
  }

  SimulatedCluster cluster_{3, 7};
};

TEST_F(PauseOnServers, JobsThatCameDuringAPauseAreLeasedThroughAnyServerInEitherTier) {
  await(cluster_.service(0).shards().move_to_tier("b", kGold));
  set_paused(true);
  await(cluster_.service(1).enqueue({job_for("a"), job_for("b")}));
  EXPECT_THAT(await(cluster_.service(2).lease({.max_jobs = 2}, {})), ::testing::IsEmpty());

  set_paused(false);
  EXPECT_THAT(await(cluster_.service(2).lease({.max_jobs = 2}, {})), ::testing::SizeIs(2));
}

}  // namespace
}  // namespace levee::queue
