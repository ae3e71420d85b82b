#include <absl/synchronization/mutex.h>
#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/parser/parser.h"

// Read by jemalloc. By default a thread keeps only 20 free blocks of most sizes. A loop frees a
// whole group of requests at once, and would hand their memory back under a lock only to ask for it
// again.
extern "C" const char* const malloc_conf = "tcache_nslots_small_min:128";

namespace {

void set_up_logging() {
  levee::configure_log({}).value();

  // These two log what they also return as errors, and a client could fill the log through them.
  gpr_set_log_function([](gpr_log_func_args* entry) { spdlog::debug("gRPC: {}", entry->message); });
  google::protobuf::SetLogHandler(nullptr);
}

// Connections and table files each take a descriptor, and the usual soft limit is 1,024.
void allow_many_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Nearly every file that Levee writes holds its users' text. A umask that already shuts other users
// out is kept, since it may let a group in on purpose. Returns the one that the process was given.
mode_t keep_new_files_private() {
  const mode_t given = umask(0);
  umask((given & S_IRWXO) == S_IRWXO ? given : given | S_IRWXG | S_IRWXO);
  return given;
}

// For a command that runs the user's own programs, which inherit the umask.
levee::cli::Command with_umask(mode_t mask, levee::cli::Command command) {
  command.run = [mask, run = std::move(command.run)] {
    umask(mask);
    return run();
  };
  return command;
}

}  // namespace

int main(int argument_count, char** arguments) {
  using namespace levee::cli;

  set_up_logging();
  allow_many_open_files();
  const mode_t users_umask = keep_new_files_private();

  // Debian builds Abseil with this debugging aid on, and every lock in gRPC pays for it.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  const Command levee{
      .name = "levee",
      .help = "Message history and a tenant-fair job queue",
      .subcommands =
          {
              serve_command(),
              send_command(),
              history_command(),
              search_command(),
              channels_command(),
              delete_command(),
              purge_command(),
              retention_command(),
              erase_command(),
              enqueue_command(),
              with_umask(users_umask, work_command()),
              jobs_command(),
              accounts_command(),
              functions_command(),
              schedules_command(),
              shards_command(),
              import_command(),
              export_command(),
              drop_slack_tokens_command(),
              backup_command(),
              restore_command(),
              check_command(),
              salvage_command(),
              ring_command(),
              migrate_command(),
              top_command(),
              partitions_command(),
              token_command(),
              demo_command(),
          },
  };
  return run_command_line(levee, LEVEE_VERSION, argument_count, arguments);
}
