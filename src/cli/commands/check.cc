#include "maintenance/check.h"

#include "cli/commands/commands.h"
#include "cli/output/print.h"

namespace levee::cli {
namespace {

void print_check(const v1::CheckReport& report) {
  for (const std::string& problem : report.problems()) {
    fmt::print("{}\n", problem);
  }
  if (report.problem_count() == 0) {
    fmt::print("all {} records are sound, in:\n", report.records());
    for (const std::string& folder : report.folders()) {
      fmt::print("  {}\n", folder);
    }
  }
}

struct CheckOptions {
  Flags flags() {
    return {required("--data", &data, "The folder of a stopped Levee"),
            {"--json", &json, "Print JSON"}};
  }

  Result<> run() const {
    const v1::CheckReport report = LEVEE_TRY(maintenance::check_stopped_store(data));
    warn_of_left_out("the check doesn't cover", report.left_out());
    json ? print_json(report) : print_check(report);

    if (const std::uint64_t count = report.problem_count(); count > 0) {
      return fail(Code::kFailedPrecondition, "the check found {} problem{}, beginning with {}",
                  count, count == 1 ? "" : "s", report.problems(0));
    }
    return {};
  }

  std::string data;
  bool json = false;
};

}  // namespace

Command check_command() {
  return make_command<CheckOptions>("check", "Read all of a stopped store, looking for damage");
}

}  // namespace levee::cli
