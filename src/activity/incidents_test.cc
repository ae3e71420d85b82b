#include "activity/incidents.h"

#include "base/testing/support.h"

namespace levee::activity {
namespace {

using namespace std::chrono_literals;

Period second_of_reads(Duration end, const std::string& channel, std::int64_t reads) {
  Period period{.length = 1s, .end = Time(end)};
  period.channels.add(channel, {.reads = reads});
  return period;
}

TEST(IncidentLog, AFloodOutlivesItsEndAndSpansALull) {
  IncidentLog log;
  log.add(second_of_reads(1s, "quiet", 499));
  log.add(second_of_reads(2s, "stadium", 900));
  log.add(second_of_reads(8s, "stadium", 600));
  log.add(second_of_reads(60s, "quiet", 1));

  ASSERT_EQ(log.incidents().size(), 1);
  const Incident incident = log.incidents().front();
  EXPECT_EQ(incident.name, "stadium");
  EXPECT_EQ(incident.began, Time(1s));
  EXPECT_EQ(incident.last_seen, Time(8s));
  EXPECT_EQ(incident.peak_rate, 900);
  EXPECT_FALSE(incident.is_ongoing);

  log.add(second_of_reads(61s, "stadium", 600));
  EXPECT_EQ(log.incidents().size(), 2);
}

TEST(IncidentLog, KeepsOnlyTheLatest) {
  IncidentLog log;
  for (int second = 1; second <= 100; ++second) {
    log.add(second_of_reads(second * 1s, std::to_string(second), 1000));
  }
  EXPECT_EQ(log.incidents().size(), IncidentLog::kCapacity);
  EXPECT_EQ(log.incidents().front().name, "100");
}

}  // namespace
}  // namespace levee::activity
