#include <atomic>
#include <csignal>
#include <thread>

#include <absl/time/time.h>
#include <spdlog/spdlog.h>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/request/target.h"
#include "cli/worker/worker.h"
#include "queue/job.h"

namespace levee::cli {
namespace {

constexpr std::int64_t kMaxCommandsAtOnce = 1000;
constexpr timespec kSignalPollInterval{.tv_sec = 0, .tv_nsec = 20'000'000};

// A number without a unit counts seconds, as it does for timeout(1).
Result<Duration> parse_timeout(const std::string& text) {
  absl::Duration timeout;
  const bool is_parsed =
      absl::ParseDuration(text, &timeout) || absl::ParseDuration(text + "s", &timeout);
  if (!is_parsed || timeout < absl::Milliseconds(1) ||
      timeout > absl::FromChrono(queue::kMaxTimeout)) {
    return invalid("--timeout must be 1ms to 720h, such as 30s or 5m, got {}", quote(text));
  }
  return absl::ToChronoMicroseconds(timeout);
}

struct WorkOptions {
  Flags flags() {
    return Flags{
               required("COMMAND", &worker.attempt.command, "What to run for each job, after --"),
               required("--function", &worker.functions, "Whose jobs to take; repeatable"),
               {"--pool", &worker.pool, "The pool of shards to take them from"},
               {"--account", &worker.account, "Take only this account's jobs, in any pool"},
               {"--concurrency", &concurrency, "How many commands to run at once"},
               {"--lease-ms", &worker.lease_ms, "How soon a job is retried if this worker dies"},
               {"--timeout", &timeout, "Stop a command after this long, and fail it: 30s, 5m, 1h"},
               {"--result", &worker.attempt.keeps_output, "Keep its output as the job's result"},
               {"--until-empty", &worker.until_empty, "Exit when no job is ready"},
           } +
           target.flags();
  }

  Result<> run() {
    if (timeout) {
      worker.attempt.timeout = LEVEE_TRY(parse_timeout(*timeout));
    }
    LEVEE_TRY(check_range("--concurrency", concurrency, 1, kMaxCommandsAtOnce));
    LEVEE_TRY(check_name("--pool", worker.pool));
    if (worker.account) {
      LEVEE_TRY(check_name("--account", *worker.account));
    }
    for (const std::string& function : worker.functions) {
      LEVEE_TRY(check_name("--function", function));
    }

    // Before any thread starts, so that all inherit the mask.
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
    std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, exit statuses are lost.

    const auto client = LEVEE_TRY(target.connect());
    return supervise(*client, stop_signals);
  }

  Result<> supervise(client::Client& client, const sigset_t& stop_signals) const {
    std::stop_source drain;
    std::stop_source abort;
    std::vector<Result<>> results(concurrency);
    std::atomic<std::int64_t> running = concurrency;

    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Result<>& result : results) {
      threads.emplace_back([&] {
        result = Worker(client, worker, drain.get_token(), abort.get_token()).run();
        if (!result) {
          drain.request_stop();
        }
        --running;
      });
    }

    while (running > 0) {
      if (sigtimedwait(&stop_signals, nullptr, &kSignalPollInterval) < 0) {
        continue;
      }
      if (drain.request_stop()) {
        spdlog::info("finishing the running jobs; a second signal releases them");
      } else {
        abort.request_stop();
      }
    }

    const auto failed = std::ranges::find_if(results, [](const Result<>& each) { return !each; });
    return failed == results.end() ? Result<>() : *failed;
  }

  Target target;
  Worker::Options worker{.pool = std::string(queue::kDefaultName),
                         .lease_ms = queue::kDefaultLease / std::chrono::milliseconds(1)};
  std::int64_t concurrency = 1;
  std::optional<std::string> timeout;
};

}  // namespace

Command work_command() {
  return make_command<WorkOptions>("work", "Run a command for each job, with its payload as input");
}

}  // namespace levee::cli
