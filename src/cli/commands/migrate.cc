#include <thread>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/migration_status.h"
#include "cli/output/print.h"
#include "cli/output/progress_bar.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"

namespace levee::cli {
namespace {

using MigrationStatus = v1::MigrationStatus;

constexpr auto kPollEvery = std::chrono::milliseconds(100);

bool is_working(const MigrationStatus& status) {
  const MigrationStatus::Phase phase = status.phase();
  return !status.work().halted() &&
         (phase == MigrationStatus::PHASE_DUAL_WRITE || phase == MigrationStatus::PHASE_COPY ||
          phase == MigrationStatus::PHASE_VERIFY);
}

Result<MigrationStatus> wait_for_work(client::Client& client, MigrationStatus status) {
  ProgressBar bar;
  while (is_working(status)) {
    const std::string detail = status.has_problem() ? "waiting: " + quote(status.problem())
                                                    : describe_speed(status.work());
    bar.show(status.phase() == MigrationStatus::PHASE_VERIFY ? "verifying" : "copying",
             status.work().progress(), detail);

    std::this_thread::sleep_for(kPollEvery);
    status = LEVEE_TRY(client.call<MigrationStatus>(v1::GetMigrationRequest()));
  }
  return status;
}

// With --wait, the command succeeds only if no range or mismatch is left open.
Result<> check_outcome(const MigrationStatus& status) {
  if (status.work().halted()) {
    return fail(Code::kFailedPrecondition, "ranges stuck: {}", status.work().open_ranges());
  }
  if (status.phase() == MigrationStatus::PHASE_ABORTED) {
    return fail(Code::kFailedPrecondition, "the migration was aborted");
  }
  if (status.mismatches() > 0) {
    return fail(Code::kFailedPrecondition,
                "{} mismatches are open: `levee migrate verify --repair` repairs them",
                status.mismatches());
  }
  return {};
}

struct PaceOptions {
  Flags flags() {
    return {
        {"--parallelism", &parallelism, "Ranges at once (4)"},
        {"--rate", &rate, "At most this many records a second; 0 is no limit (0)"},
        {"--max-latency-ms", &max_latency_ms,
         "Back off while live calls take longer; 0 is never (100)"},
        {"--sample-percent", &sample_percent, "Live reads to compare with the other store (1)"},
    };
  }

  // The server checks the values. This only keeps a huge one from wrapping round.
  void fill(v1::Pace& pace) const {
    const auto narrowed = [](std::int64_t value) {
      return std::clamp<std::int64_t>(value, INT32_MIN, INT32_MAX);
    };
    if (parallelism) {
      pace.set_parallelism(narrowed(*parallelism));
    }
    if (rate) {
      pace.set_rate(*rate);
    }
    if (max_latency_ms) {
      pace.set_max_latency_ms(narrowed(*max_latency_ms));
    }
    if (sample_percent) {
      pace.set_sample_percent(narrowed(*sample_percent));
    }
  }

  std::optional<std::int64_t> parallelism;
  std::optional<std::int64_t> rate;
  std::optional<std::int64_t> max_latency_ms;
  std::optional<std::int64_t> sample_percent;
};

// Every subcommand sends one request, and prints the status that comes back. The request's fields
// say which flags it has.
template <class Request>
struct MigrateOptions {
  static constexpr bool kHasTarget = requires(Request request) { request.to(); };
  static constexpr bool kHasPace = requires(Request request) { request.pace(); };
  static constexpr bool kHasRepair = requires(Request request) { request.repair(); };

  Flags flags() {
    Flags own;
    if (kHasTarget) {
      own.push_back(required("--to", &to,
                             "The new store: rocksdb:DIR on the server, or cql://HOST/KEYSPACE"));
    }
    if (kHasRepair) {
      own.push_back(
          {"--repair", &repair, "Make the other store match the one that is being served"});
    }
    if (kHasPace || kHasRepair) {
      own.push_back({"--wait", &wait, "Wait for the end, and fail if anything is left open"});
    }
    return own + (kHasPace ? pace.flags() : Flags()) + target.server_flags();
  }

  Result<> run() const {
    Request request;
    if constexpr (kHasTarget) {
      request.set_to(LEVEE_TRY(checked_text("--to", to)));
    }
    if constexpr (kHasPace) {
      pace.fill(*request.mutable_pace());
    }
    if constexpr (kHasRepair) {
      request.set_repair(repair);
    }

    const auto client = LEVEE_TRY(target.connect());
    MigrationStatus status = LEVEE_TRY(client->template call<MigrationStatus>(request));
    if (wait) {
      status = LEVEE_TRY(wait_for_work(*client, std::move(status)));
    }

    target.json ? print_json(status) : print_status(status);
    return wait ? check_outcome(status) : Result<>();
  }

  Target target;
  PaceOptions pace;
  std::string to;
  bool repair = false;
  bool wait = false;
};

template <class Request>
Command subcommand(std::string name, std::string help) {
  return make_command<MigrateOptions<Request>>(std::move(name), std::move(help));
}

}  // namespace

Command migrate_command() {
  return {
      .name = "migrate",
      .help = "Move message history to another store, while serving it",
      .subcommands =
          {
              subcommand<v1::StartMigrationRequest>("start", "Write to both stores, and copy"),
              subcommand<v1::GetMigrationRequest>("status", "Show the phase and what is open"),
              subcommand<v1::ResumeMigrationRequest>(
                  "resume", "Change the pace, retry stuck ranges, or take over"),
              subcommand<v1::VerifyMigrationRequest>("verify", "Compare the two stores in full"),
              subcommand<v1::CutOverMigrationRequest>("cutover", "Serve from the new store"),
              subcommand<v1::RollBackMigrationRequest>("rollback",
                                                       "Serve from the old store again"),
              subcommand<v1::FinishMigrationRequest>("finish", "Give up the old store"),
              subcommand<v1::AbortMigrationRequest>("abort", "Give up the new store"),
          },
  };
}

}  // namespace levee::cli
