#include <array>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/demo/traffic.h"
#include "cli/output/units.h"
#include "cli/request/target.h"

namespace levee::cli {
namespace {

struct DemoPhase {
  DemoTraffic::Flood flood;
  std::string title;
};

void print_quiet_times(std::string_view what, std::vector<double> milliseconds) {
  if (milliseconds.empty()) {
    fmt::print("  {}: there were none\n", what);
    return;
  }

  std::ranges::sort(milliseconds);
  fmt::print("  {}: p50 {}, p99 {}\n", what, format_ms(milliseconds[milliseconds.size() / 2]),
             format_ms(milliseconds[milliseconds.size() * 99 / 100]));
}

void print_outcome(const DemoTraffic::Outcome& outcome) {
  if (outcome.flood_reads > 0) {
    fmt::print("  the flood read {} pages\n", fmt::group_digits(outcome.flood_reads));
  }
  if (outcome.flood_jobs > 0) {
    fmt::print("  the flood enqueued {} jobs, and the workers got through {}\n",
               fmt::group_digits(outcome.flood_jobs), fmt::group_digits(outcome.flood_jobs_done));
  }
  print_quiet_times("a quiet channel's read", outcome.quiet_read_ms);
  print_quiet_times("a quiet tenant's wait", outcome.quiet_wait_ms);
}

struct DemoOptions {
  Flags flags() {
    Flags connection = target.server_flags();
    std::erase_if(connection, [](const Flag& flag) { return flag.name == "--json"; });
    return Flags{{"--seconds", &seconds, "How long each of the three phases lasts"}} + connection;
  }

  Result<> run() const {
    LEVEE_TRY(check_range("--seconds", seconds, 1, 3600));
    const auto client = LEVEE_TRY(target.connect());

    DemoTraffic traffic(*client);
    LEVEE_TRY(traffic.prepare());
    LEVEE_TRY(traffic.drain());
    fmt::print("Watch this in the console, at the server's HTTP address, or in `levee top`.\n");

    const std::array<DemoPhase, 3> phases = {{
        {DemoTraffic::Flood::kNone, "A quiet day"},
        {DemoTraffic::Flood::kChannel,
         fmt::format("Everyone opens {} at once", DemoTraffic::kFloodedChannel)},
        {DemoTraffic::Flood::kTenant,
         fmt::format("{} floods the job queue", DemoTraffic::kFloodingAccount)},
    }};
    for (const DemoPhase& phase : phases) {
      fmt::print("\n{} ({}s)\n", phase.title, seconds);
      std::fflush(stdout);
      print_outcome(LEVEE_TRY(traffic.run(phase.flood, std::chrono::seconds(seconds))));
    }

    LEVEE_TRY(traffic.drain());
    fmt::print("\nThe backlog is cleared. The demo- channels and a few dead jobs stay.\n");
    return {};
  }

  Target target;
  std::int64_t seconds = 20;
};

}  // namespace

Command demo_command() {
  return make_command<DemoOptions>("demo", "Drive a server with quiet traffic, and then floods");
}

}  // namespace levee::cli
