#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "kv/testing/faulty_kv.h"
#include "kv/testing/kv_site.h"
#include "queue/service.h"

namespace levee::queue {

// A job for the tests. The parameters that tests most often care about come first.
NewJob job_for(std::string account, std::string function = "f", std::string key = "",
               std::string id = "");

std::vector<std::string> ids_of(const std::vector<Job>& jobs);

template <class Settings>
Edit<Settings> replace_with(const Settings& wanted) {
  return [wanted](Settings& settings) {
    settings = wanted;
    return Result<>();
  };
}

// The second tier, where a test has one, and the shards that the two tiers start with.
inline const std::string kGold = "gold";
inline constexpr ShardId kDefaultShard = 1;
inline constexpr ShardId kGoldShard = 2;

// A queue service on the test's own thread, under a manual clock.
class QueueHarness {
 public:
  explicit QueueHarness(std::unique_ptr<kv::KvSite> site,
                        std::unique_ptr<kv::KvSite> gold_site = nullptr);
  ~QueueHarness() { close(); }

  // Closes the service and the Kv, and opens both again.
  void restart();

  // Replaces only the service, with one that has `options_`.
  void restart_service();
  void stop_service();

  // Lets time pass, and whatever it triggers begin.
  void pass(Duration time);

  template <class T>
  T run(Task<T> task) {
    return run_to_end(loop_, std::move(task));
  }

  // These advance the clock while they wait, for work that pauses between its tries. The clock
  // stands still during a call to a database, so a slow engine or machine takes no simulated time.
  void wait_until(const std::function<bool()>& is_done);

  template <class T>
  T run_with_clock(Task<T> task) {
    std::optional<T> result;
    loop_.spawn(keep_result(std::move(task), result));
    wait_until([&] { return result.has_value(); });
    return std::move(*result);
  }

  // These must succeed.
  std::vector<std::string> enqueue(std::vector<NewJob> jobs);
  void flood(std::size_t count, const std::function<NewJob(std::size_t)>& make_job);
  std::vector<Job> lease(std::int64_t max_jobs = 1, std::vector<std::string> functions = {});
  Job lease_one();
  void complete(const std::vector<Job>& jobs);
  Job find(const std::string& account, const std::string& id);
  Counts counts(const std::string& account);
  Account account(const std::string& id);

  // Asks for one of the function's jobs until it gets one, at most 100 times. Each is one round.
  int rounds_until_leased(const std::string& function);

  ShardId open_shard(const std::string& tier, const std::string& pool = "default");
  void move(const std::string& id, ShardId to);  // Waits until the move has ended.

  void set(const std::string& account, const AccountSettings& settings);
  void set(const std::string& account, const std::string& function,
           const FunctionSettings& settings);
  void set_defaults(const std::string& function, const FunctionDefaults& defaults);

  Result<> report(const Job& job, ReportAction action);

  // The stored records that a drained queue should not have, and the counts that are wrong.
  std::vector<std::string> leftovers_and_problems();

  // The bytes that transactions read and wrote while `work` ran.
  std::size_t cost_of(const std::function<void()>& work);

 protected:
  ManualClock clock_;
  Loop loop_;
  Metrics metrics_;
  Options options_;
  kv::FaultPlan fault_plan_;
  std::unique_ptr<kv::KvSite> site_;
  std::unique_ptr<kv::KvSite> gold_site_;
  std::unique_ptr<kv::FaultyKv> kv_;
  std::unique_ptr<kv::FaultyKv> gold_kv_;
  std::unique_ptr<Scope> scope_;
  std::unique_ptr<Service> service_;

 private:
  void close();

  std::uint64_t starts_ = 0;
};

// The queue's behaviour, which it must have on every engine.
//
//   INSTANTIATE_TEST_SUITE_P(MyEngine, QueueConformance, testing::Values(make_site));
class QueueConformance : public ::testing::TestWithParam<kv::MakeKvSite>, public QueueHarness {
 protected:
  QueueConformance() : QueueHarness(GetParam()()) {}
};

// The same with backlogs of up to a million jobs, for the engines that are meant to hold them.
class QueueAtScale : public QueueConformance {};

// Moves and relocations between two databases of the engine.
class QueueMoves : public ::testing::TestWithParam<kv::MakeKvSite>, public QueueHarness {
 protected:
  QueueMoves() : QueueHarness(GetParam()(), GetParam()()) {}
};

// What released versions stored, loaded into two databases of the engine.
class ReleasedQueue : public ::testing::TestWithParam<kv::MakeKvSite> {};

// For what depends on no engine. Nothing here runs on another thread, so `pass` runs all to its
// end.
class QueueInMemory : public ::testing::Test, public QueueHarness {
 protected:
  QueueInMemory() : QueueHarness(kv::make_memory_site()) {}
};

class TiersInMemory : public ::testing::Test, public QueueHarness {
 protected:
  TiersInMemory() : QueueHarness(kv::make_memory_site(), kv::make_memory_site()) {}
};

void PrintTo(const Counts& counts, std::ostream* out);

}  // namespace levee::queue
