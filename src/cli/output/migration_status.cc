#include "cli/output/migration_status.h"

#include <absl/time/time.h>

#include "base/text.h"
#include "cli/output/progress_bar.h"
#include "migration/phase.h"
#include "wire/schema.h"

namespace levee::cli {
namespace {

void print_field(std::string_view name, const std::string& value) {
  fmt::print("{:<15}{}\n", name, printable(value));
}

}  // namespace

std::string describe_speed(const v1::MigrationStatus::Work& work) {
  const auto rate = static_cast<std::uint64_t>(work.records_per_second());
  std::string text =
      fmt::format("{} records, {}/s", fmt::group_digits(work.records()), fmt::group_digits(rate));

  if (work.has_seconds_left()) {
    text += ", " + absl::FormatDuration(absl::Seconds(std::ceil(work.seconds_left()))) + " left";
  }
  return work.backing_off() ? text + ", backing off for live traffic" : text;
}

std::string describe_stuck_ranges(const v1::MigrationStatus::Work& work) {
  std::string lines;
  for (const v1::MigrationStatus::StuckRange& stuck : work.stuck_ranges()) {
    lines +=
        fmt::format("stuck: {}\n  error: {}\n  once its cause is dealt with: {}\n",
                    printable(stuck.range()), printable(stuck.error()), printable(stuck.mend()));
  }
  return lines;
}

void print_status(const v1::MigrationStatus& status) {
  const auto& phase = *v1::MigrationStatus::Phase_descriptor()->FindValueByNumber(status.phase());
  print_field("phase",
              fmt::format("{}: {}", wire::json_name(phase), migration::advice_in(status.phase())));
  if (status.has_from()) {
    print_field("from", status.from());
    print_field("to", status.to());
  }
  print_field("serving", status.serving());
  if (status.has_drop_statement()) {
    print_field("left behind", "a copy that deletes no longer reach. Once no node has its URL in");
    print_field("", "--messages, drop it with: " + status.drop_statement());
  }
  if (status.has_problem()) {
    print_field("waiting", status.problem());
  }
  if (!status.has_coordinator()) {
    return;
  }

  print_field("coordinator", fmt::format("node {}", status.coordinator()));
  if (status.has_work()) {
    print_field("progress", draw_bar(status.work().progress()) + describe_speed(status.work()));
    print_field("open ranges", std::to_string(status.work().open_ranges()));
  }
  print_field("missed writes", std::to_string(status.missed_writes()));
  print_field("mismatches",
              fmt::format("{} open, {} repaired", status.mismatches(), status.repaired()));
  for (const v1::MigrationStatus::Mismatch& mismatch : status.first_mismatches()) {
    print_field(
        "", fmt::format("{}: {}", mismatch.channel_id(),
                        mismatch.ids().empty() ? "records other than messages"
                                               : fmt::to_string(fmt::join(mismatch.ids(), " "))));
  }
  fmt::print("{}", describe_stuck_ranges(status.work()));
}

}  // namespace levee::cli
