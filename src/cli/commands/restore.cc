#include "maintenance/restore.h"

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"

namespace levee::cli {
namespace {

struct RestoreOptions {
  Flags flags() {
    return {
        required("BACKUP", &directory, "The directory that `levee backup` wrote to"),
        required("--data", &data, "A new or empty folder for the store"),
        {"--number", &number, "Which backup; the newest by default"},
        {"--json", &json, "Print JSON"},
    };
  }

  Result<> run() const {
    const v1::RestoreReport report =
        LEVEE_TRY(maintenance::restore_backup(directory, number, data));
    warn_of_left_out("the backup doesn't hold", report.left_out());
    if (json) {
      print_json(report);
      return {};
    }

    const Time taken = LEVEE_TRY(wire::to_time("the backup's time", report.taken()));
    fmt::print("restored backup {}, taken at {}:\n", report.number(), format_time(taken));
    for (const v1::RestoreReport::Folder& folder : report.folders()) {
      fmt::print("  {} is now {}\n", printable(folder.from()), printable(folder.to()));
    }
    fmt::print("serve it with: levee serve {}\n",
               printable(absl::StrJoin(report.serve_arguments(), " ")));
    return {};
  }

  std::string directory;
  std::string data;
  std::optional<std::int64_t> number;
  bool json = false;
};

}  // namespace

Command restore_command() {
  return make_command<RestoreOptions>("restore", "Make a new store from a backup");
}

}  // namespace levee::cli
