#include "queue/scheduler/scheduler.h"

#include <random>
#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

// Schedulers by themselves, without a database: what they cost, and how they share at scale.
namespace levee::queue {
namespace {

using namespace std::chrono_literals;

constexpr int kManyAccounts = 100'000;
constexpr std::int64_t kSmallBudget = 32;

FunctionPath path_for(std::string account, std::string function = "f") {
  return {std::move(account), "default", std::move(function)};
}

// A list of its own for each number, which all share the function "f".
Scheduler::FunctionList numbered_list(int number) {
  return {"f", fmt::format("g{}", number)};
}

class SchedulerCost : public ::testing::Test {
 protected:
  void add_accounts(int count, const std::string& function = "f") {
    for (int account = 0; account < count; ++account) {
      scheduler_.wake_by(path_for(std::to_string(account), function), now_, now_);
    }
  }

  WorkerGroup& group(const Scheduler::FunctionList& wanted = {}) {
    return *scheduler_.worker_group(wanted, now_);
  }

  // Runs the group's next job to its end.
  FunctionPath serve(const Scheduler::FunctionList& wanted = {}) {
    FunctionPath path = group(wanted).next(now_);
    const WorkerGroup::Charge charge = group(wanted).start_job(path, {}, now_);
    now_ += 1ms;
    charge.end(now_);
    return path;
  }

  std::int64_t lookups_of(const auto& work) {
    const std::int64_t before = scheduler_.statistics().list_lookups;
    work();
    return scheduler_.statistics().list_lookups - before;
  }

  static constexpr std::int64_t kBudget = 1000;
  static constexpr std::int64_t kFewLookups = 40;

  Scheduler scheduler_{kBudget};
  Time now_ = Time() + 1h;
};

TEST_F(SchedulerCost, ANewListCostsTheSameAtAnyNumberOfAccounts) {
  add_accounts(100);
  const std::int64_t with_few = lookups_of([&] { serve(numbered_list(1)); });

  add_accounts(kManyAccounts);
  EXPECT_EQ(lookups_of([&] { serve(numbered_list(2)); }), with_few);
  EXPECT_EQ(group(numbered_list(2)).tracked_accounts(), 1);
}

TEST_F(SchedulerCost, GroupsTrackABoundedNumberOfAccountsBesideThoseWithLeases) {
  constexpr int kGroups = 100;
  add_accounts(2000);

  std::vector<WorkerGroup::Charge> running;
  for (int list = 0; list < kGroups; ++list) {
    WorkerGroup& workers = group(numbered_list(list));
    running.push_back(workers.start_job(workers.next(now_), {}, now_));
    for (int job = 0; job < 500; ++job) {
      serve(numbered_list(list));
    }
  }

  scheduler_.prune(now_);
  EXPECT_LE(scheduler_.statistics().tracked_accounts, 5 * kBudget + running.size());
}

TEST_F(SchedulerCost, AFunctionThatComesAndGoesCostsTheGroupsNothing) {
  for (int list = 0; list < 1000; ++list) {
    EXPECT_FALSE(group(numbered_list(list)).has_work());
  }

  EXPECT_EQ(lookups_of([&] { add_accounts(1); }), 0);
  EXPECT_EQ(scheduler_.statistics().tracked_accounts, 0);
  EXPECT_EQ(lookups_of([&] { scheduler_.update(path_for("0"), {}, now_); }), 0);
  EXPECT_EQ(scheduler_.statistics().functions, 0);
}

TEST_F(SchedulerCost, APausedFunctionIsPassedOverAndResumedWhole) {
  add_accounts(1, "other");
  add_accounts(kManyAccounts);
  serve();

  const std::int64_t pausing = lookups_of([&] {
    scheduler_.pause("f", now_);
    EXPECT_EQ(serve().function, "other");
    EXPECT_FALSE(group({"f"}).has_work());
  });
  const std::int64_t resuming = lookups_of([&] {
    scheduler_.resume_all(now_);
    EXPECT_EQ(serve({"f"}).function, "f");
  });
  EXPECT_LE(pausing, kFewLookups);
  EXPECT_LE(resuming, kFewLookups);
}

TEST_F(SchedulerCost, AParkedAccountIsPassedOverOnlyOnce) {
  add_accounts(5000);
  while (group().has_work()) {
    scheduler_.park(group(), group().next(now_).account, now_);
  }

  EXPECT_LE(scheduler_.statistics().tracked_accounts, 3 * kBudget);
  EXPECT_LE(lookups_of([&] { EXPECT_FALSE(group({"f"}).has_work()); }), kFewLookups);

  scheduler_.unpark("17", now_);
  EXPECT_EQ(serve().account, "17");
  EXPECT_EQ(serve({"f"}).account, "17");
}

TEST_F(SchedulerCost, QuietNewcomersGoNextBehindAHundredThousandAccounts) {
  const auto expect_to_go_next = [&](const std::string& name) {
    std::set<std::string> quiet;
    for (int index = 0; index < 100; ++index) {
      scheduler_.wake_by(path_for(*quiet.insert(name + std::to_string(index)).first), now_, now_);
    }
    while (!quiet.empty()) {
      ASSERT_EQ(quiet.erase(serve().account), 1) << name;
    }
  };

  add_accounts(kManyAccounts);
  expect_to_go_next("before any turn");

  std::set<std::string> served;
  for (int job = 0; job < kManyAccounts; ++job) {
    served.insert(serve().account);
  }
  EXPECT_EQ(served.size(), kManyAccounts);

  for (int job = 0; job < 10 * kBudget; ++job) {
    serve();
  }
  expect_to_go_next("during a lap");
}

// Schedulers that stand for the servers of one pool, with workers that ask for any function.
class SchedulerShares : public ::testing::Test {
 protected:
  struct Tenant {
    std::string kind;
    std::size_t server = 0;
    double weight = 1;
    Duration takes = 10ms;
    int functions = 1;
    bool has_backlog = true;  // Otherwise its next job comes as the last one starts.
  };

  void start_servers(std::size_t count, std::int64_t budget = Scheduler::kTrackedAccounts) {
    for (std::size_t server = 0; server < count; ++server) {
      schedulers_.push_back(std::make_unique<Scheduler>(budget));
    }
  }

  void add(const Tenant& tenant, int count = 1) {
    for (int index = 0; index < count; ++index) {
      const std::string account = std::to_string(tenants_.size());
      tenants_[account] = tenant;
      for (int function = 0; function < tenant.functions; ++function) {
        schedulers_[tenant.server]->wake_by(path_for(account, std::to_string(function)), now_,
                                            now_);
      }
    }
  }

  // Returns the worker time that each kind of tenant has had.
  std::map<std::string, double> work(std::size_t workers, Duration span) {
    std::map<std::string, double> seconds;
    for (const Time end = now_ + span; now_ < end;) {
      while (running_.size() < workers) {
        const Tenant& tenant = start_next();
        seconds[tenant.kind] += std::chrono::duration<double>(tenant.takes).count();
      }
      now_ = running_.begin()->first;
      running_.extract(running_.begin()).mapped().end(now_);
    }
    return seconds;
  }

  static void expect_ratio(double left, double right, double expected, double within = 0.05) {
    EXPECT_NEAR(left / right, expected, within * expected);
  }

  WorkerGroup& group(std::size_t server) { return *schedulers_[server]->worker_group({}, now_); }

  std::vector<std::unique_ptr<Scheduler>> schedulers_;
  Time now_ = Time() + 1h;

 private:
  // A group with a newcomer goes first, and otherwise the one with the least level.
  std::size_t choose_server() {
    if (schedulers_.size() == 1) {
      return 0;
    }

    const std::array levels{group(0).level(now_), group(1).level(now_)};
    const auto order = [](const GroupLevel& level) {
      return std::tuple(!level.has_work, !level.has_newcomer, level.level);
    };
    const std::size_t chosen = order(levels[1]) < order(levels[0]) ? 1 : 0;

    const GroupLevel& other = levels[1 - chosen];
    if (other.has_ranked_work) {
      group(chosen).set_pool_level(other.level);
    } else if (levels[chosen].has_ranked_work) {
      group(chosen).set_pool_level(std::nullopt);
    } else {
      group(chosen).set_pool_level(std::max(other.level, levels[chosen].level));
    }
    return chosen;
  }

  const Tenant& start_next() {
    const std::size_t server = choose_server();
    const FunctionPath path = group(server).next(now_);
    const Tenant& tenant = tenants_.at(path.account);
    running_.emplace(now_ + tenant.takes,
                     group(server).start_job(path, {.account = tenant.weight}, now_));

    if (!tenant.has_backlog) {
      schedulers_[server]->update(path, {}, now_);
      schedulers_[server]->wake_by(path, now_, now_);
    }
    return tenant;
  }

  std::map<std::string, Tenant> tenants_;
  std::multimap<Time, WorkerGroup::Charge> running_;
};

TEST_F(SchedulerShares, HoldForMoreAccountsThanAreTracked) {
  start_servers(1, kSmallBudget);
  add({.kind = "plain"}, 100);
  add({.kind = "heavy", .weight = 4}, 100);
  add({.kind = "slow", .takes = 40ms}, 100);
  add({.kind = "wide", .functions = 5}, 100);
  work(8, 20s);

  std::map<std::string, double> seconds = work(8, 300s);
  expect_ratio(seconds["heavy"], seconds["plain"], 4, 0.1);
  expect_ratio(seconds["slow"], seconds["plain"], 1, 0.15);
  expect_ratio(seconds["wide"], seconds["plain"], 1);
  EXPECT_LE(group(0).tracked_accounts(), 3 * kSmallBudget);
}

TEST_F(SchedulerShares, HoldAcrossTwoServers) {
  start_servers(2);
  add({.kind = "plain"});
  add({.kind = "heavy", .weight = 3, .takes = 25ms});
  add({.kind = "slow", .server = 1, .takes = 400ms});
  add({.kind = "light", .server = 1, .weight = 0.5, .takes = 5ms});

  std::map<std::string, double> seconds = work(6, 60s);
  expect_ratio(seconds["heavy"], seconds["plain"], 3);
  expect_ratio(seconds["slow"], seconds["plain"], 1);
  expect_ratio(seconds["light"], seconds["plain"], 0.5);
}

TEST_F(SchedulerShares, AServerThatWasIdleGetsNoCredit) {
  start_servers(2);
  add({.kind = "early"});
  work(4, 30s);

  add({.kind = "late", .server = 1});
  std::map<std::string, double> seconds = work(4, 5s);
  expect_ratio(seconds["late"], seconds["early"], 1);
}

TEST_F(SchedulerShares, ADebtOutlastsItsServersIdleness) {
  start_servers(2);
  add({.kind = "fast"});
  add({.kind = "slow", .server = 1, .takes = 500ms, .has_backlog = false});

  std::map<std::string, double> seconds = work(4, 60s);
  expect_ratio(seconds["slow"], seconds["fast"], 1);
}

TEST_F(SchedulerShares, AnIdleGroupsLevelStopsWhenWorkAppears) {
  constexpr double kTwoSeconds = 2e6;
  start_servers(1);
  Scheduler& scheduler = *schedulers_[0];

  scheduler.wake_by(path_for("a"), now_, now_);
  group(0).start_job(group(0).next(now_), {}, now_);
  scheduler.update(path_for("a"), {}, now_);
  EXPECT_THAT(group(0).level(now_ + 1s), ::testing::FieldsAre(false, false, 1e6, false));

  scheduler.wake_by(path_for("b"), now_ + 2s, now_ + 2s);
  EXPECT_THAT(group(0).level(now_ + 9s), ::testing::FieldsAre(true, true, kTwoSeconds, false));

  EXPECT_EQ(group(0).next(now_ + 9s).account, "b");
  EXPECT_THAT(group(0).level(now_ + 9s), ::testing::FieldsAre(true, false, kTwoSeconds, true));
}

// Makes random calls on a scheduler with a tiny budget, and keeps a plain model of what may run.
class SchedulerModel {
 public:
  explicit SchedulerModel(std::uint64_t seed) : random_(seed) {}

  void step() {
    now_ += Duration(random_() % 3000);
    const FunctionPath path{pick("abcdefghijklmnopqrstuvwxyz"), pick("12"), pick("fgh")};

    if (const std::uint64_t choice = random_() % 100; choice < 20) {
      scheduler_.update(path, {now_, now_ - Duration(random_() % 100'000)}, now_);
      ready_.insert(path);
    } else if (choice < 45) {
      scheduler_.update(path, {.ready_at = choice % 2 == 0 ? kNever : now_ + 1h}, now_);
      ready_.erase(path);
    } else if (choice < 55) {
      scheduler_.unpark(path.account, now_);
      blocked_.erase(path.account);
    } else if (choice < 59) {
      blocked_.insert(path.account);
    } else if (choice == 59) {
      scheduler_.pause(path.function, now_);
      paused_.insert(path.function);
    } else if (choice == 60) {
      scheduler_.resume_all(now_);
      paused_.clear();
    } else if (choice < 80) {
      end_a_job();
    } else {
      lease(lists_[random_() % lists_.size()]);
    }
  }

  // No function has been lost, whichever group is asked.
  void expect_all_to_be_served(std::size_t list) {
    const Scheduler::FunctionList& wanted = lists_[list % lists_.size()];
    while (const std::optional<FunctionPath> path = lease(wanted)) {
      scheduler_.update(*path, {}, now_);
      ready_.erase(*path);
    }
  }

 private:
  std::string pick(std::string_view letters) { return {letters[random_() % letters.size()]}; }

  void end_a_job() {
    if (!running_.empty()) {
      std::swap(running_[random_() % running_.size()], running_.back());
      running_.back().end(now_);
      running_.pop_back();
    }
    scheduler_.prune(now_);
  }

  bool may_run(const FunctionPath& path, const Scheduler::FunctionList& wanted) const {
    return ready_.contains(path) && !paused_.contains(path.function) &&
           !blocked_.contains(path.account) &&
           (wanted.empty() || std::ranges::binary_search(wanted, path.function));
  }

  std::optional<FunctionPath> lease(const Scheduler::FunctionList& wanted) {
    WorkerGroup& group = *scheduler_.worker_group(wanted, now_);
    while (group.has_work()) {
      EXPECT_TRUE(group.level(now_).has_work);
      FunctionPath path = group.next(now_);
      if (!blocked_.contains(path.account)) {
        EXPECT_TRUE(may_run(path, wanted));
        running_.push_back(group.start_job(path, {}, now_));
        return path;
      }
      scheduler_.park(group, path.account, now_);
    }

    EXPECT_TRUE(
        std::ranges::none_of(ready_, [&](const auto& path) { return may_run(path, wanted); }));
    return std::nullopt;
  }

  const std::vector<Scheduler::FunctionList> lists_{{}, {"f"}, {"f", "h"}, {"g", "h"}};
  std::mt19937_64 random_;
  Scheduler scheduler_{8};
  Time now_ = Time() + 1h;
  std::set<FunctionPath> ready_;
  std::set<std::string> blocked_;
  std::set<std::string> paused_;
  std::vector<WorkerGroup::Charge> running_;
};

TEST(Scheduling, AGroupFindsExactlyTheFunctionsThatMayRun) {
  for (std::uint64_t seed = 0; seed < 50 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    SchedulerModel model(seed);
    for (std::size_t list = 0; list < 8; ++list) {
      for (int step = 0; step < 1000; ++step) {
        model.step();
      }
      model.expect_all_to_be_served(list);
    }
  }
}

}  // namespace
}  // namespace levee::queue
