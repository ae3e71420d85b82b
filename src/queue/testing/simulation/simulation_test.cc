#include "queue/testing/simulation/simulation.h"

#include <cstdlib>
#include <iostream>

#include "base/text.h"

// LEVEE_SIMULATION_SEEDS=1000 runs that many seeds of each test, and prints what they did.
// LEVEE_SIMULATION_FIRST_SEED says where they begin.
namespace levee::queue {
namespace {

using simulation::Accounts;
using simulation::Processes;
using simulation::Scenario;
using simulation::Simulation;
using simulation::Tally;

constexpr int kDefaultSeeds = 4;

std::optional<int> number_in_environment(const char* variable) {
  const char* const text = std::getenv(variable);
  return text == nullptr ? std::nullopt : parse_number<int>(text);
}

std::optional<int> wanted_seeds() {
  return number_in_environment("LEVEE_SIMULATION_SEEDS");
}

// The seeds take the scenarios in turn. It stops after the first that fails.
Tally run_seeds(const std::vector<Scenario>& scenarios, int default_seeds = kDefaultSeeds) {
  const int first = number_in_environment("LEVEE_SIMULATION_FIRST_SEED").value_or(0);
  const int end = first + wanted_seeds().value_or(default_seeds);

  Tally total;
  for (int seed = first; seed < end && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Simulation one(seed, scenarios[seed % scenarios.size()]);
    one.run();

    ++total["runs"];
    for (const auto& [name, count] : one.tally()) {
      total[name] += count;
    }
  }

  if (wanted_seeds()) {
    for (const auto& [name, count] : total) {
      std::cout << fmt::format("{:>10} {}\n", count, name);
    }
  }
  return total;
}

class QueueSimulation : public ::testing::Test {
  QuietLog quiet_;
};

TEST_F(QueueSimulation, AfterManyFaultsTheQueueDrainsWithNothingLostLeakedOrLeft) {
  Tally tally = run_seeds({{Accounts::kStay}});

  for (const char* const name :
       {"conflicts", "unknown commits", "runs of schedules", "events debounced",
        "jobs of graphs run", "results awaited", "jobs expired", "jobs cancelled in bulk",
        "deliveries of edited jobs", "jobs refused for a full backlog",
        "starts under a shared concurrency", "starts under a shared rate"}) {
    EXPECT_TRUE(tally[name] > 0 || tally["runs"] < kDefaultSeeds) << "there were no " << name;
  }
}

TEST_F(QueueSimulation, TheSameHoldsWhileAccountsMoveBetweenShardsPoolsAndDatabases) {
  Tally tally = run_seeds({{Accounts::kMove}});
  EXPECT_GE(tally["moves between databases"], tally["runs"] / 2);
}

TEST_F(QueueSimulation, TheSameHoldsWhileIndexesAreDamagedAndRepaired) {
  run_seeds({{Accounts::kMoveAndAreDamaged}});
}

TEST_F(QueueSimulation, TheSameHoldsWhileServersTakeOverShardsFromOneThatStillRuns) {
  Tally tally = run_seeds({{Accounts::kStay, Processes::kLoseTheirShards},
                           {Accounts::kMove, Processes::kLoseTheirShards}});
  EXPECT_GE(tally["takeovers from a running server"], tally["runs"] / 4);
}

TEST_F(QueueSimulation, TheSameHoldsIfEveryServerIsStandalone) {
  run_seeds({{Accounts::kMove, Processes::kCrashAndNeverJoin}}, kDefaultSeeds / 2);
}

TEST_F(QueueSimulation, ASeedReplaysItsRun) {
  const Scenario scenario{Accounts::kMove};
  EXPECT_EQ(Simulation(1234, scenario).run(), Simulation(1234, scenario).run());
}

}  // namespace

TEST_P(QueueSimulationOnEngine, TheSameHoldsWithRealConflicts) {
  if (!wanted_seeds()) {
    GTEST_SKIP() << "it is slow, and no seed replays it: set LEVEE_SIMULATION_SEEDS to run it";
  }
  run_seeds({{Accounts::kMove, Processes::kCrash, GetParam()},
             {Accounts::kStay, Processes::kCrash, GetParam()},
             {Accounts::kMove, Processes::kLoseTheirShards, GetParam()}});
}

// Without a test cluster, no engine has it.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(QueueSimulationOnEngine);

}  // namespace levee::queue
