#include "maintenance/salvage.h"

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"

namespace levee::cli {
namespace {

void print_salvage(const v1::SalvageReport& report) {
  for (const std::string& loss : report.losses()) {
    fmt::print("{}\n", loss);
  }
  if (const std::uint64_t unlisted = report.loss_count() - report.losses_size(); unlisted > 0) {
    fmt::print("and {} more\n", unlisted);
  }
  if (report.queue_rebuilt()) {
    fmt::print("the queue's indexes and directory were rebuilt from its jobs\n");
  }

  if (!report.copies().empty()) {
    fmt::print(
        "where an edit, a delete or a job's end was lost, the earlier state is back\n"
        "the files are kept as they were, until you remove them, in:\n");
  }
  for (const std::string& copy : report.copies()) {
    fmt::print("  {}\n", printable(copy));
  }
}

struct SalvageOptions {
  Flags flags() {
    return {
        required("--data", &data, "The folder of a stopped Levee"),
        {"--queue", &tiers, "TIER=URL, for a tier that the store has forgotten; repeatable"},
        {"--json", &json, "Print JSON"},
    };
  }

  Result<> run() const {
    v1::SalvageReport report;
    Result<> outcome = maintenance::salvage_stopped_store(data, tiers, report);

    if (json) {
      print_json(report);
    } else if (outcome && report.copies().empty() && report.loss_count() == 0) {
      fmt::print("nothing is damaged\n");
    } else {
      print_salvage(report);
    }
    return outcome;
  }

  std::string data;
  std::vector<std::string> tiers;
  bool json = false;
};

}  // namespace

Command salvage_command() {
  return make_command<SalvageOptions>(
      "salvage", "Keep what can be read of a damaged store, and say what is lost");
}

}  // namespace levee::cli
