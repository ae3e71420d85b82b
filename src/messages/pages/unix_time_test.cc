#include "messages/pages/unix_time.h"

#include <random>

#include <gtest/gtest.h>

namespace levee::messages {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using std::chrono::sys_days;
using std::chrono::years;

constexpr Time kNow = sys_days(2026y / 6 / 15) + 12h + 34min + 56s + 789ms;

MessageId in_nanoseconds(Time time) {
  return MessageId{std::chrono::nanoseconds(time.time_since_epoch()).count()};
}

std::string_view unit_of(MessageId cursor, CursorUse use, Time now = kNow) {
  return likely_unix_time(cursor, use, now).value_or(UnixTime{.unit = "an ID"}).unit;
}

TEST(UnixTime, EachUnitIsNamedWithItsTime) {
  const std::int64_t ms = to_unix_ms(kNow);
  for (const CursorUse use : {CursorUse::kRead, CursorUse::kPurge}) {
    EXPECT_EQ(unit_of(MessageId{ms / 1000}, use), "seconds");
    EXPECT_EQ(unit_of(MessageId{ms}, use), "milliseconds");
    EXPECT_EQ(unit_of(MessageId{ms * 1000}, use), "microseconds");
    EXPECT_EQ(unit_of(in_nanoseconds(kNow), use), "nanoseconds");

    for (const MessageId cursor : {MessageId{ms}, MessageId{ms * 1000}, in_nanoseconds(kNow)}) {
      EXPECT_EQ(likely_unix_time(cursor, use, kNow).value_or(UnixTime()).time, kNow);
    }
  }
}

TEST(UnixTime, OtherNumbersAreIds) {
  for (const MessageId cursor :
       {kBeforeAll, MessageId{-1'800'000'000}, MessageId{0}, MessageId{12'345}, kAfterAll}) {
    EXPECT_EQ(unit_of(cursor, CursorUse::kPurge), "an ID") << number(cursor);
  }
}

TEST(UnixTime, TheIdsOfTheseYearsAreIds) {
  std::mt19937_64 random(1);
  std::uniform_int_distribution ids(number(first_id_at(sys_days(2015y / 2 / 1))),
                                    number(first_id_at(kNow + 1h)));

  for (int count = 0; count < 10'000; ++count) {
    const MessageId id{ids(random)};
    const MessageId midnight = first_id_at(std::chrono::floor<days>(time_of(id)));
    ASSERT_EQ(unit_of(id, CursorUse::kRead), "an ID") << number(id);
    ASSERT_EQ(unit_of(midnight, CursorUse::kPurge), "an ID") << number(midnight);

    // One in a million is a whole number of milliseconds, which a purge looks up in its channel.
    if (number(id) % 1'000'000 != 0) {
      ASSERT_EQ(unit_of(id, CursorUse::kPurge), "an ID") << number(id);
    }
  }
}

TEST(UnixTime, AReadTakesACursorThatWasMadeFromATime) {
  const MessageId first = first_id_at(sys_days(2015y / 1 / 5));
  EXPECT_EQ(unit_of(first, CursorUse::kRead), "an ID");
  EXPECT_EQ(unit_of(predecessor(first), CursorUse::kRead), "an ID");
  EXPECT_EQ(unit_of(first, CursorUse::kPurge), "microseconds");
}

TEST(UnixTime, APurgeSuspectsNanosecondsThatReadAsAPastId) {
  const MessageId round = in_nanoseconds(kNow - years(10));
  ASSERT_LT(time_of(round), kNow);
  EXPECT_EQ(unit_of(round, CursorUse::kPurge), "nanoseconds");
  EXPECT_EQ(unit_of(round, CursorUse::kRead), "an ID");

  // From 2029 on, the present in nanoseconds is an ID in the past.
  const Time later = kNow + years(6);
  const MessageId precise = successor(in_nanoseconds(later - days(30)));
  ASSERT_LT(time_of(precise), later);
  EXPECT_EQ(unit_of(precise, CursorUse::kPurge, later), "nanoseconds");
}

}  // namespace
}  // namespace levee::messages
