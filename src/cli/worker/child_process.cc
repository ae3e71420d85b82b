#include "cli/worker/child_process.h"

#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace levee::cli {
namespace {

std::vector<char*> as_c_array(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const ChildProcess::Variables& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!variables.contains(std::string(text.substr(0, text.find('='))))) {
      entries.emplace_back(text);
    }
  }

  for (const auto& [name, value] : variables) {
    entries.push_back(fmt::format("{}={}", name, value));
  }
  return entries;
}

// Returns 0, or why it failed.
int spawn_reading(int input, ChildProcess::Outputs outputs, std::vector<std::string> command,
                  std::vector<std::string> environment, pid_t& id) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, outputs.errors, STDERR_FILENO);
  if (outputs.output) {
    posix_spawn_file_actions_adddup2(&files, *outputs.output, STDOUT_FILENO);
  }
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int error = posix_spawnp(&id, command.front().c_str(), &files, &attributes,
                                 as_c_array(command).data(), as_c_array(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

// When one end of a pipe closes, Linux signals the owner of the other end, if that is O_ASYNC. This
// process holds both, so its death kills the group, whichever end is closed first. PR_SET_PDEATHSIG
// would reach only the command, and not its children.
void kill_group_on_close(const std::array<int, 2>& pipe, pid_t group) {
  for (const int end : pipe) {
    LEVEE_CHECK(fcntl(end, F_SETOWN, -group) == 0);
    LEVEE_CHECK(fcntl(end, F_SETSIG, SIGKILL) == 0);
    LEVEE_CHECK(fcntl(end, F_SETFL, O_ASYNC) == 0);
  }
}

void close_without_signal(const std::array<int, 2>& pipe) {
  for (const int end : pipe) {
    fcntl(end, F_SETFL, 0);
  }
  std::ranges::for_each(pipe, close);
}

// Leaves the process unreaped, so that its ID can't pass to another while we may still signal it.
std::string await_failure(pid_t id) {
  siginfo_t end{};
  if (TEMP_FAILURE_RETRY(waitid(P_PID, id, &end, WEXITED | WNOWAIT)) != 0) {
    return fmt::format("lost track of the command: {}", std::strerror(errno));
  }

  if (end.si_code != CLD_EXITED) {
    return fmt::format("killed by signal {} ({})", end.si_status, strsignal(end.si_status));
  }
  return end.si_status == 0 ? "" : fmt::format("exit status {}", end.si_status);
}

}  // namespace

Result<std::unique_ptr<ChildProcess>> ChildProcess::start(std::vector<std::string> command,
                                                          const Variables& variables,
                                                          std::string_view input, Outputs outputs) {
  const std::string program = command.front();

  // A file rather than a pipe, so that a command need not read it.
  const int file = memfd_create("payload", MFD_CLOEXEC);
  std::array death_pipe{-1, -1};
  const bool is_ready = file >= 0 &&
                        pwrite(file, input.data(), input.size(), 0) == std::ssize(input) &&
                        pipe2(death_pipe.data(), O_CLOEXEC) == 0;

  pid_t id = 0;
  const int error =
      is_ready ? spawn_reading(file, outputs, std::move(command), environment_with(variables), id)
               : errno;
  close(file);

  if (!is_ready || error != 0) {
    close_without_signal(death_pipe);
    return fail(Code::kUnavailable, "can't run {}: {}", program, std::strerror(error));
  }
  return std::make_unique<ChildProcess>(id, death_pipe);
}

ChildProcess::ChildProcess(pid_t id, std::array<int, 2> death_pipe)
    : id_(id), death_pipe_(death_pipe) {
  kill_group_on_close(death_pipe_, id_);
  failure_ = std::async(std::launch::async, await_failure, id_);
}

ChildProcess::~ChildProcess() {
  failure_.wait();
  close_without_signal(death_pipe_);
  waitpid(id_, nullptr, 0);
}

bool ChildProcess::wait_for(Duration timeout) const {
  return std::shared_future(failure_).wait_for(timeout) == std::future_status::ready;
}

void ChildProcess::signal(int number) const {
  kill(-id_, number);
}

}  // namespace levee::cli
