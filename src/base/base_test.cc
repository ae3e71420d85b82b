#include <limits>
#include <random>

#include "base/bytes.h"
#include "base/signal.h"
#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "base/text.h"
#include "base/time.h"

namespace levee {
namespace {

using namespace std::chrono_literals;

TEST(Bytes, KeysSortAsTheirPartsDoAndReadBack) {
  std::mt19937_64 random(1);
  const auto any_number = [&] { return static_cast<std::int64_t>(random()) >> (random() % 64); };

  for (int round = 0; round < 10'000; ++round) {
    const std::pair left(std::string(random() % 3, 'a'), any_number());
    const std::pair right(std::string(random() % 3, 'a'), any_number());
    const std::string left_key = ByteWriter().name(left.first).ascending(left.second).take();
    const std::string right_key = ByteWriter().name(right.first).ascending(right.second).take();
    ASSERT_EQ(left < right, left_key < right_key);

    const std::string value = ByteWriter().signed_varint(left.second).sized(left_key).take();
    ByteReader reader(value);
    ASSERT_EQ(reader.signed_varint(), left.second);
    ASSERT_EQ(reader.sized(), left_key);
    ASSERT_TRUE(reader.ok() && reader.at_end());
  }
}

TEST(Bytes, ReadingPastTheEndIsNoticed) {
  ByteReader reader("no terminator");
  EXPECT_EQ(reader.name(), "");
  EXPECT_FALSE(reader.ok());
}

TEST(Times, ReadsTheSpellingsOfOneInstant) {
  for (const char* text : {"2004-12-25T09:14:00.25Z", "2004-12-25 09:14:00.250999+00",
                           "2004-12-25t11:14:00.250+02:00", "2004-12-25T04:14:00.250-0500"}) {
    EXPECT_EQ(format_time(must(parse_time("at", text))), "2004-12-25T09:14:00.250Z") << text;
  }
  EXPECT_EQ(format_time(from_unix_ms(-1)), "1969-12-31T23:59:59.999Z");
}

TEST(Times, RefusesWhatIsAmbiguousOrImpossible) {
  EXPECT_THAT(parse_time("at", "2004-12-25T09:14:00"),
              FailsWith(Code::kInvalidArgument, "no time zone"));
  for (const char* text : {"", "infinite-future", "2023-02-30T00:00:00Z", "25/12/2004"}) {
    EXPECT_THAT(parse_time("at", text), FailsWith(Code::kInvalidArgument, "RFC 3339")) << text;
  }
}

TEST(Text, NamesAreShortCleanUtf8) {
  EXPECT_TRUE(check_name("name", "général / 雑談"));
  EXPECT_TRUE(check_name("name", std::string(256, 'x')));
  EXPECT_THAT(check_name("name", std::string(257, 'x')), FailsWith(Code::kInvalidArgument, "256"));
  EXPECT_THAT(check_name("name", "a\u0085"), FailsWith(Code::kInvalidArgument, "control"));
  EXPECT_THAT(check_name("name", "a\xff"), FailsWith(Code::kInvalidArgument, "UTF-8"));
}

TEST(Text, PrintableTextCannotDriveATerminal) {
  EXPECT_EQ(printable("é\x1b[2J\n\xff\u009b"), "é\\x1b[2J\\n\\xff\\xc2\\x9b");
}

TEST(Signals, AWaitEndsByNotificationTimeoutOrStop) {
  Loop loop;
  ManualClock clock;
  Signal signal;
  std::stop_source stop;
  std::optional<bool> timed_out;
  std::optional<bool> stopped;
  std::optional<bool> notified;
  loop.spawn(keep_result(signal.wait_for(clock, 1s), timed_out));
  loop.spawn(keep_result(signal.wait_for(clock, 1h, stop.get_token()), stopped));
  loop.spawn(keep_result(signal.wait_for(clock, 1h), notified));
  loop.run_until_idle();

  clock.advance(1s);
  stop.request_stop();
  loop.run_until_idle();
  EXPECT_EQ(timed_out, false);
  EXPECT_EQ(stopped, false);
  EXPECT_EQ(notified, std::nullopt);

  signal.notify_one();
  loop.run_until_idle();
  EXPECT_EQ(notified, true);
}

Task<Result<int>> half_of(int number) {
  co_await yield();
  if (number % 2 != 0) {
    co_return invalid("{} is odd", number);
  }
  co_return number / 2;
}

Task<Result<int>> quarter_on(Loop& loop, int number) {
  const int half = LEVEE_CO_TRY(co_await run_on(loop, half_of(number)));
  co_return co_await half_of(half);
}

TEST(Tasks, ResultsAndErrorsCrossLoops) {
  Loops loops(2);
  std::vector<Task<Result<int>>> tasks;
  tasks.push_back(quarter_on(loops.at(1), 12));
  tasks.push_back(quarter_on(loops.at(1), 7));

  const auto results = block_on(loops.at(0), run_all(std::move(tasks)));
  EXPECT_EQ(must(results[0]), 3);
  EXPECT_THAT(results[1], FailsWith(Code::kInvalidArgument, "7 is odd"));
}

}  // namespace
}  // namespace levee
