#include "maintenance/restore.h"

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/output/units.h"
#include "server/local_client.h"

namespace levee::cli {
namespace {

// Opening the store applies them.
Result<> apply_later_erasures(const std::string& data) {
  if (const auto opened = server::open_local_client(data); !opened) {
    return fail(Code::kFailedPrecondition,
                "the backup is restored, but still holds erased data: {}. A server tries again "
                "before it answers",
                opened.error().message);
  }
  return {};
}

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

    // A store that the backup doesn't hold may still be the original's, so it isn't touched here.
    const bool applies_erasures = report.erasures() > 0 && report.left_out().empty();
    LEVEE_TRY(applies_erasures ? apply_later_erasures(data) : Result<>());
    if (json) {
      print_json(report);
      return {};
    }

    const Time taken = LEVEE_TRY(wire::to_time("the backup's time", report.taken()));
    fmt::print("restored backup {}, taken at {}:\n", report.number(), format_time(taken));
    for (const v1::RestoreReport::Folder& folder : report.folders()) {
      fmt::print("  {} is now {}\n", printable(folder.from()), printable(folder.to()));
    }
    if (report.erasures() > 0) {
      fmt::print("{} {} since the backup\n",
                 applies_erasures ? "applied" : "before it answers, a server will apply",
                 format_count(report.erasures(), "erasure"));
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
