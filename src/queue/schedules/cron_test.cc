#include "queue/schedules/cron.h"

#include "base/testing/support.h"

namespace levee::queue {
namespace {

using ::testing::ElementsAre;

// From Sunday, 1 June 2025.
std::vector<std::string> first_matches(std::string_view expression, std::size_t count,
                                       absl::CivilSecond from = absl::CivilSecond(2025, 6, 1)) {
  const Cron cron = must(Cron::parse(expression));

  std::vector<std::string> matches;
  while (matches.size() < count) {
    const absl::CivilSecond match = cron.first_from(from);
    matches.push_back(absl::FormatCivilTime(match));
    from = match + 1;
  }
  return matches;
}

TEST(Cron, ListsRangesAndSteps) {
  EXPECT_THAT(first_matches("5/30,7 9-17/8 * * *", 5),
              ElementsAre("2025-06-01T09:05:00", "2025-06-01T09:07:00", "2025-06-01T09:35:00",
                          "2025-06-01T17:05:00", "2025-06-01T17:07:00"));
}

TEST(Cron, ASixthFieldIsTheSecondsAndComesFirst) {
  EXPECT_THAT(first_matches("*/45  1\t* * * ?", 3),
              ElementsAre("2025-06-01T00:01:00", "2025-06-01T00:01:45", "2025-06-01T01:01:00"));
}

TEST(Cron, OtherSpellingsMeanTheSame) {
  const std::map<std::string, std::string> spellings = {
      {"0 0 * jan,Dec MON-fri", "0 0 * 1,12 1-5"},
      {"0 0 * * 7", "0 0 * * 0"},
      {"0 0 * * FRI-SUN", "0 0 * * 0,5,6"},
      {"@hourly", "0 0 * * * *"},
      {"@daily", "0 0 0 * * *"},
      {"@weekly", "0 0 ? * SUN"},
      {"@monthly", "0 0 1 * ?"},
      {"@yearly", "0 0 1 JAN *"},
  };
  for (const auto& [one, other] : spellings) {
    EXPECT_EQ(first_matches(one, 50), first_matches(other, 50)) << one;
  }
}

TEST(Cron, EitherDayFieldIsEnoughUnlessOneBeginsWithAStar) {
  EXPECT_THAT(first_matches("0 0 10 * FRI", 3),
              ElementsAre("2025-06-06T00:00:00", "2025-06-10T00:00:00", "2025-06-13T00:00:00"));
  EXPECT_THAT(first_matches("0 0 */2 * FRI", 2),
              ElementsAre("2025-06-13T00:00:00", "2025-06-27T00:00:00"));
  EXPECT_THAT(first_matches("0 0 30 2 MON", 1), ElementsAre("2026-02-02T00:00:00"));
}

TEST(Cron, FindsDatesThatAreRareOrLongAgo) {
  EXPECT_THAT(first_matches("0 0 29 2 *", 2, absl::CivilYear(2096)),
              ElementsAre("2096-02-29T00:00:00", "2104-02-29T00:00:00"));
  EXPECT_THAT(first_matches("0 0 29 2 */7", 1), ElementsAre("2032-02-29T00:00:00"));
  EXPECT_THAT(first_matches("0 0 * * MON", 1, absl::CivilYear(1970)),
              ElementsAre("1970-01-05T00:00:00"));
}

TEST(Cron, AnErrorNamesItsCause) {
  const std::map<std::string, std::string> errors = {
      {"", "5 fields"},
      {"* * * *", "got 4"},
      {"* * * * * * *", "got 7"},
      {"60 * * * * *", "the second must be 0 to 59, got '60'"},
      {"1,,2 * * * *", "the minute must be 0 to 59, got ''"},
      {"-1 * * * *", "the minute"},
      {"0 99999999999 * * *", "the hour must be 0 to 23"},
      {"0 0 L * *", "the day of the month must be 1 to 31, got 'L'"},
      {"0 0 * 0 *", "the month must be 1 to 12 or JAN to DEC"},
      {"0 0 * * MONDAY", "the day of the week must be 0 to 7 or SUN to SAT"},
      {"0 22-2 * * *", "a range of the hour must ascend"},
      {"*/0 * * * *", "a step of the minute must be 1 to 60"},
      {"*/90 * * * *", "a step of the minute"},
      {"0 0 30 2 *", "never matches"},
      {"0 0 31 4,6 *", "never matches"},
      {"@reboot", "a shorthand"},
      {std::string(1001, '1'), "at most 1000 bytes"},
  };
  for (const auto& [expression, error] : errors) {
    EXPECT_THAT(Cron::parse(expression), FailsWith(Code::kInvalidArgument, error)) << expression;
  }
}

}  // namespace
}  // namespace levee::queue
