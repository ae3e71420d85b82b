#include "maintenance/backup.h"

#include <thread>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/output/units.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"

namespace levee::cli {
namespace {

constexpr auto kBackupPollInterval = std::chrono::milliseconds(50);

Result<v1::Backup> back_up_through(client::Client& server, const v1::StartBackupRequest& request) {
  const auto begun = LEVEE_TRY(server.call<v1::BackupStatus>(request));

  v1::BackupStatus status = begun;
  while (status.state() == v1::BackupStatus::STATE_RUNNING) {
    std::this_thread::sleep_for(kBackupPollInterval);
    status = LEVEE_TRY(server.call<v1::BackupStatus>(v1::GetBackupRequest()));

    if (status.started().SerializeAsString() != begun.started().SerializeAsString()) {
      return fail(Code::kUnknown,
                  "the server has restarted or begun another backup: its log says how this ended");
    }
  }

  if (status.has_failure()) {
    return Failure(wire::to_error(status.failure()));
  }
  return status.backup();
}

struct BackupOptions {
  Flags flags() {
    return Flags{
               required("DIR", &directory, "Where the backups are kept, on the server's machine"),
               {"--keep", &keep, "Afterwards remove all but the newest so many"},
               {"--verify", &verifies, "Read it back, with the files that earlier backups copied"},
           } +
           target.flags();
  }

  Result<> run() const {
    const v1::Backup backup = LEVEE_TRY(take());
    warn_of_left_out("the backup doesn't hold", backup.left_out());
    if (target.json) {
      print_json(backup);
      return {};
    }

    fmt::print("backup {} holds {}, of which {} are new, from:\n", backup.number(),
               format_bytes(backup.bytes()), format_bytes(backup.new_bytes()));
    for (const std::string& folder : backup.folders()) {
      fmt::print("  {}\n", printable(folder));
    }
    return {};
  }

  Result<v1::Backup> take() const {
    if (directory.empty()) {
      return invalid("DIR is empty");
    }

    v1::StartBackupRequest request;
    request.set_directory(LEVEE_TRY(checked_text("DIR", std::filesystem::absolute(directory))));
    request.set_verify(verifies);
    if (keep) {
      request.set_keep(*keep);
    }

    if (target.data) {
      return maintenance::back_up_stopped_store(*target.data, request, [](auto) { return true; });
    }
    return back_up_through(*LEVEE_TRY(target.connect()), request);
  }

  Target target;
  std::string directory;
  std::optional<std::int64_t> keep;
  bool verifies = false;
};

}  // namespace

Command backup_command() {
  return make_command<BackupOptions>("backup", "Back up a node's embedded stores, incrementally");
}

}  // namespace levee::cli
