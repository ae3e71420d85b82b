#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/output/progress_bar.h"
#include "cli/output/units.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"
#include "levee/v1/partitions.pb.h"
#include "messages/bucket_width.h"

namespace levee::cli {
namespace {

constexpr std::int64_t kBytesPerMb = 1'000'000;

std::string format_hours(int hours) {
  return messages::format_bucket_width(std::chrono::hours(hours));
}

void print_survey_totals(const v1::PartitionSurvey& survey) {
  fmt::print("partitions  {}\nchannels    {}{}\nrows        {} ({} before compression)\n",
             fmt::group_digits(survey.partitions()), fmt::group_digits(survey.channels()),
             survey.has_cursor() ? " (stopped at --max-rows; there are more)" : "",
             fmt::group_digits(survey.rows()), format_bytes(survey.bytes()));

  fmt::print("bucket      {}", format_hours(survey.bucket_hours()));
  if (!survey.has_store_bucket_hours()) {
    fmt::print(" (an embedded store has none: these are the partitions that CQL would get)");
  } else if (survey.store_bucket_hours() != survey.bucket_hours()) {
    fmt::print(" (the store's own is {})", format_hours(survey.store_bucket_hours()));
  }
  fmt::print("\n");
}

void print_size_histogram(const v1::PartitionSurvey& survey) {
  constexpr std::string_view kRow = "{:<16}{:>10}{}\n";
  constexpr std::uint64_t kWidestBar = 40;

  std::uint64_t most = 1;
  for (const auto& size : survey.sizes()) {
    most = std::max(most, size.partitions());
  }

  fmt::print(kRow, "SIZE", "PARTITIONS", "");
  for (const auto& size : survey.sizes()) {
    const std::string bar((size.partitions() * kWidestBar + most - 1) / most, '#');
    fmt::print(kRow,
               size.has_under_bytes() ? "under " + format_bytes(size.under_bytes()) : "larger",
               fmt::group_digits(size.partitions()), bar.empty() ? "" : "  " + bar);
  }
}

void print_largest(const v1::PartitionSurvey& survey) {
  constexpr std::string_view kRow = "{:>9}  {:>11}  {:<17}  {}\n";
  constexpr std::size_t kDateAndTime = 16;

  fmt::print(kRow, "SIZE", "ROWS", "BUCKET FROM", "CHANNEL");
  for (const v1::Partition& partition : survey.largest()) {
    const Time start(std::chrono::seconds(partition.start().seconds()));
    fmt::print(kRow, format_bytes(partition.bytes()), fmt::group_digits(partition.rows()),
               format_time(start).substr(0, kDateAndTime) + "Z", printable(partition.channel_id()));
  }
}

// One line for each channel, about its largest partition.
void print_width_warnings(const v1::PartitionSurvey& survey) {
  fmt::print("warning: partitions over {}: {}\n", format_bytes(survey.max_bytes()),
             fmt::group_digits(survey.too_wide()));

  std::set<std::string> warned;
  for (const v1::Partition& partition : survey.largest()) {
    if (partition.has_suggested_bucket_hours() && warned.insert(partition.channel_id()).second) {
      const int hours = partition.suggested_bucket_hours();
      fmt::print("warning: a bucket of {} is too wide for {}: {}\n",
                 format_hours(survey.bucket_hours()), quote(partition.channel_id()),
                 hours < survey.bucket_hours() ? "try --bucket " + format_hours(hours)
                                               : "none is narrower, so split the channel");
    }
  }
}

void print_survey(const v1::PartitionSurvey& survey) {
  print_survey_totals(survey);
  if (survey.partitions() == 0) {
    return;
  }

  fmt::print("\n");
  print_size_histogram(survey);
  fmt::print("\n");
  print_largest(survey);
  if (survey.too_wide() > 0) {
    fmt::print("\n");
    print_width_warnings(survey);
  }
}

struct PartitionsOptions {
  Flags flags() {
    return Flags{
               {"CHANNEL", &channel, "One channel; without it, all"},
               {"--bucket", &bucket, "Show what another width would give, such as 36h or 2d"},
               {"--max-mb", &max_mb, "Warn of partitions that are larger"},
               {"--max-rows", &max_rows, "Stop after reading about so many, for a sample"},
           } +
           target.flags();
  }

  Result<v1::SurveyPartitionsRequest> first_request() const {
    LEVEE_TRY(check_range("--max-mb", max_mb, 1, 1'000'000));
    LEVEE_TRY(check_range("--max-rows", max_rows.value_or(1), 1, INT64_MAX));

    v1::SurveyPartitionsRequest request;
    request.set_max_bytes(max_mb * kBytesPerMb);
    if (channel) {
      request.set_channel(LEVEE_TRY(checked_text("CHANNEL", *channel)));
    }
    if (bucket) {
      const auto width = LEVEE_TRY(messages::parse_bucket_width("--bucket", *bucket));
      request.set_bucket_hours(static_cast<int>(width.count()));
    }
    return request;
  }

  Result<> run() const {
    v1::SurveyPartitionsRequest request = LEVEE_TRY(first_request());
    const auto client = LEVEE_TRY(target.connect());

    ProgressBar progress;
    v1::PartitionSurvey survey;
    do {
      survey = LEVEE_TRY(client->call<v1::PartitionSurvey>(request));
      request.set_cursor(survey.cursor());
      progress.show("reading", std::nullopt,
                    fmt::format("{} rows", fmt::group_digits(survey.rows())));
    } while (survey.has_cursor() && std::cmp_less(survey.rows(), max_rows.value_or(INT64_MAX)));
    progress.clear();

    if (target.json) {
      print_json(survey);
    } else {
      print_survey(survey);
    }
    return {};
  }

  Target target;
  std::optional<std::string> channel;
  std::optional<std::string> bucket;
  std::int64_t max_mb = 100;
  std::optional<std::int64_t> max_rows;
};

}  // namespace

Command partitions_command() {
  return make_command<PartitionsOptions>("partitions",
                                         "Show the sizes of partitions, and which are too wide");
}

}  // namespace levee::cli
