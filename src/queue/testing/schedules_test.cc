#include "queue/storage/keys.h"
#include "queue/testing/audit.h"
#include "queue/testing/harness.h"
#include "queue/testing/quiet_log.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

const ScheduleName kDigest{"acme", "digest"};

ScheduleSettings hourly_schedule(Missed missed = Missed::kOnce, Overlap overlap = Overlap::kSkip) {
  return {.timing = {.cron = "@hourly"}, .job = job_for(""), .missed = missed, .overlap = overlap};
}

std::vector<Time> scheduled_times_of(const std::vector<Job>& jobs) {
  std::vector<Time> times;
  times.reserve(jobs.size());
  for (const Job& job : jobs) {
    times.push_back(job.schedule.value().time);
  }
  return times;
}

void wait_for_run(QueueHarness& queue, Service& service, Time time) {
  queue.wait_until([&] {
    return must(queue.run_with_clock(service.schedule(kDigest, {}))).last_run_at == time;
  });
}

TEST_P(QueueConformance, AScheduleRunsAcrossARestartAndLeavesNothingWhenDeleted) {
  const Time start = clock_.now();
  ScheduleSettings settings = hourly_schedule();
  settings.job.payload = {std::string(kMaxSchedulePayloadBytes, 'p'), true};
  EXPECT_THAT(must(run(service_->put_schedule(kDigest, settings))).next_runs,
              ElementsAre(start + 1h, start + 2h, start + 3h, start + 4h, start + 5h));

  for (const Time time : {start + 1h, start + 2h}) {
    restart();
    pass(time - clock_.now());
    wait_for_run(*this, *service_, time);

    const std::vector<Job> jobs = lease(10);
    ASSERT_THAT(jobs, SizeIs(1));
    EXPECT_EQ(jobs[0].schedule, (JobSchedule{"digest", time}));
    EXPECT_EQ(jobs[0].run_at, time);
    EXPECT_EQ(jobs[0].payload.bytes, settings.job.payload.bytes);
    EXPECT_EQ(must(run(service_->schedule(kDigest, {}))).last_job_id, jobs[0].id);
    complete(jobs);
  }

  must(run(service_->delete_schedule(kDigest)));
  EXPECT_THAT(run(service_->delete_schedule(kDigest)), FailsWith(Code::kNotFound, "digest"));
  EXPECT_THAT(run(service_->schedule(kDigest, {})), FailsWith(Code::kNotFound, "digest"));
  EXPECT_THAT(leftovers_and_problems(), IsEmpty());
}

TEST_P(QueueConformance, SchedulesAreListedInPagesThatFitAReply) {
  ScheduleSettings settings = hourly_schedule();
  settings.job.payload = {std::string(kMaxSchedulePayloadBytes, 'p'), true};
  for (int number = 10; number < 60; ++number) {
    must(run(service_->put_schedule({"acme", std::to_string(number)}, settings)));
  }

  const Time from = ManualClock::kStart + days(1);
  const auto first = must(run(service_->schedules({"acme", from, {.limit = 1}})));
  ASSERT_THAT(first.items, SizeIs(1));
  EXPECT_EQ(first.items[0].next_runs.at(0), from + 1h);

  const auto second = must(run(service_->schedules({"acme", {}, {.cursor = first.cursor}})));
  const auto third = must(run(service_->schedules({"acme", {}, {.cursor = second.cursor}})));
  EXPECT_EQ(second.items.at(0).name.id, "11");
  EXPECT_EQ(second.items.size() + third.items.size(), 49);
  EXPECT_EQ(third.cursor, "");
}

TEST_P(QueueMoves, AScheduleMovesWithItsAccount) {
  const Time start = clock_.now();
  must(run(service_->put_schedule(kDigest, hourly_schedule(Missed::kAll, Overlap::kAllow))));

  move("acme", kGoldShard);
  must(run(
      kv_->read([](kv::Reader& reader) { EXPECT_THAT(traces_of(reader, "acme"), IsEmpty()); })));
  pass(1h);
  wait_for_run(*this, *service_, start + 1h);

  move("acme", kDefaultShard);
  pass(1h);
  wait_for_run(*this, *service_, start + 2h);
  EXPECT_THAT(scheduled_times_of(lease(10)), ElementsAre(start + 1h, start + 2h));
}

class ScheduleRuns : public QueueInMemory {
 protected:
  static constexpr Time kStart = ManualClock::kStart;

  void put(const ScheduleSettings& settings, const ScheduleName& name = kDigest) {
    must(run(service_->put_schedule(name, settings)));
  }

  // Completes the jobs that are ready, and returns the times that they were for.
  std::vector<Time> work() {
    const std::vector<Job> jobs = lease(kMaxBatch);
    complete(jobs);
    return scheduled_times_of(jobs);
  }

  void be_down_for(Duration time) {
    stop_service();
    clock_.advance(time);
    restart_service();
    pass(0s);
  }

  // Moves the clock in ticks from a time in UTC, and returns what the zone's clocks showed as each
  // job appeared.
  std::vector<std::string> watch(const Timing& timing, std::string_view from, Duration tick,
                                 int ticks) {
    clock_.step(must(parse_time("from", from)) - clock_.now());
    restart_service();
    put({.timing = timing, .job = job_for(""), .overlap = Overlap::kAllow});

    absl::TimeZone zone;
    EXPECT_TRUE(absl::LoadTimeZone(timing.timezone, &zone));

    std::vector<std::string> shown;
    for (int count = 0; count < ticks; ++count) {
      pass(tick);
      for (const Time time : work()) {
        EXPECT_EQ(time, clock_.now());
        shown.push_back(
            absl::FormatTime("%F %R %Ez", absl::FromUnixMillis(to_unix_ms(time)), zone));
      }
    }
    return shown;
  }

  std::vector<std::string> watch_two_days(std::string cron, std::string zone,
                                          std::string_view from) {
    return watch({.cron = std::move(cron), .timezone = std::move(zone)}, from, 15min, 2 * 24 * 4);
  }
};

TEST_F(ScheduleRuns, TimesThatNewYorkSkipsRunOnceAtTheChange) {
  EXPECT_THAT(
      watch_two_days("15,30 2 * * *", "America/New_York", "2026-03-08T00:00:00Z"),
      ElementsAre("2026-03-08 03:00 -04:00", "2026-03-09 02:15 -04:00", "2026-03-09 02:30 -04:00"));
}

TEST_F(ScheduleRuns, ATimeOfDayThatNewYorkRepeatsRunsTheFirstTime) {
  EXPECT_THAT(watch_two_days("30 1 * * *", "America/New_York", "2025-11-02T00:00:00Z"),
              ElementsAre("2025-11-02 01:30 -04:00", "2025-11-03 01:30 -05:00"));
}

TEST_F(ScheduleRuns, ATimeThatLordHoweSkipsRunsAtTheChange) {
  EXPECT_THAT(watch_two_days("15,45 2 * * *", "Australia/Lord_Howe", "2025-10-04T00:00:00Z"),
              ElementsAre("2025-10-05 02:30 +11:00", "2025-10-05 02:45 +11:00",
                          "2025-10-06 02:15 +11:00", "2025-10-06 02:45 +11:00"));
}

TEST_F(ScheduleRuns, ATimeOfDayThatLordHoweRepeatsRunsTheFirstTime) {
  EXPECT_THAT(watch_two_days("45 1 * * *", "Australia/Lord_Howe", "2026-04-04T00:00:00Z"),
              ElementsAre("2026-04-05 01:45 +11:00", "2026-04-06 01:45 +10:30"));
}

TEST_F(ScheduleRuns, AnHourlyScheduleRunsThroughARepeatedHour) {
  EXPECT_THAT(
      watch({.cron = "30 * * * *", .timezone = "America/New_York"}, "2025-11-02T05:00:00Z", 30min,
            6),
      ElementsAre("2025-11-02 01:30 -04:00", "2025-11-02 01:30 -05:00", "2025-11-02 02:30 -05:00"));
}

TEST_F(ScheduleRuns, The31stRunsOnlyInMonthsThatHaveOne) {
  EXPECT_THAT(
      watch({.cron = "0 0 31 * *"}, "2026-01-01T00:00:00Z", days(1), 160),
      ElementsAre("2026-01-31 00:00 +00:00", "2026-03-31 00:00 +00:00", "2026-05-31 00:00 +00:00"));
}

TEST_F(ScheduleRuns, The29thOfFebruaryRunsOnlyInALeapYear) {
  EXPECT_THAT(watch({.cron = "0 0 29 2 *"}, "2027-02-20T00:00:00Z", days(1), 400),
              ElementsAre("2028-02-29 00:00 +00:00"));
}

TEST_F(ScheduleRuns, AWeekOfDowntimeUnderOnceRunsTheLastMissedTime) {
  put(hourly_schedule(Missed::kOnce, Overlap::kAllow));
  be_down_for(days(7) + 30min);
  EXPECT_THAT(work(), ElementsAre(kStart + days(7)));

  pass(30min);
  EXPECT_THAT(work(), ElementsAre(kStart + days(7) + 1h));
}

TEST_F(ScheduleRuns, AWeekOfDowntimeUnderSkipRunsNothing) {
  put(hourly_schedule(Missed::kSkip));
  be_down_for(days(7) + 1s);
  EXPECT_THAT(work(), IsEmpty());

  pass(1h - 1s);
  EXPECT_THAT(work(), ElementsAre(kStart + days(7) + 1h));
}

TEST_F(ScheduleRuns, AWeekOfDowntimeUnderAllRunsEveryTimeInOrder) {
  put(hourly_schedule(Missed::kAll, Overlap::kSkip));
  be_down_for(days(7) + 1s);

  std::vector<Time> missed;
  for (Time time = kStart + 1h; time < clock_.now(); time += 1h) {
    missed.push_back(time);
  }
  EXPECT_THAT(missed, SizeIs(168));
  EXPECT_EQ(work(), missed);

  pass(1h - 1s);
  EXPECT_THAT(work(), ElementsAre(kStart + days(7) + 1h));
}

TEST_F(ScheduleRuns, AServerThatWasSuspendedHasMissedItsTimesToo) {
  put({.timing = {.every = 100ms}, .job = job_for(""), .overlap = Overlap::kAllow});
  pass(days(7) + 50ms);
  EXPECT_THAT(work(), ElementsAre(kStart + days(7)));
}

TEST_F(ScheduleRuns, ATakeoverOnASharedDatabaseMissesNothing) {
  put(hourly_schedule(Missed::kSkip));
  be_down_for(1h + 5s);
  EXPECT_THAT(work(), ElementsAre(kStart + 1h));

  be_down_for(1h + 10s);
  EXPECT_THAT(work(), IsEmpty());
}

TEST_F(ScheduleRuns, ATimeIsSkippedWhileTheLastJobWaitsOrRuns) {
  put(hourly_schedule());
  pass(1h);
  pass(1h);
  const Job first = lease_one();
  must(report(first, Extend{2h}));
  pass(1h);
  EXPECT_EQ(counts("acme"), Counts{.leased = 1});

  must(report(first, Fail{.permanent = true}));
  pass(1h);
  EXPECT_THAT(work(), ElementsAre(kStart + 4h));
}

TEST_F(ScheduleRuns, APutKeepsTheTimesUnlessItChangesThemAndAPauseMissesNone) {
  ScheduleSettings settings{.timing = {.every = 1h}, .job = job_for(""), .missed = Missed::kAll};
  put(settings);
  pass(30min);
  settings.job.priority = 3;
  put(settings);
  pass(30min);
  EXPECT_THAT(work(), ElementsAre(kStart + 1h));

  settings.paused = true;
  put(settings);
  pass(150min);
  settings.paused = false;
  put(settings);
  pass(30min);
  EXPECT_THAT(work(), ElementsAre(kStart + 4h));

  pass(10min);
  settings.timing.every = 2h;
  put(settings);
  pass(2h);
  EXPECT_THAT(work(), ElementsAre(kStart + 6h + 10min));
}

TEST_F(ScheduleRuns, ATimeWaitsForRoomInTheBacklog) {
  set("acme", {.max_backlog = 1});
  enqueue({job_for("acme")});
  put(hourly_schedule(Missed::kSkip));
  pass(1h);
  EXPECT_EQ(counts("acme"), Counts{.ready = 1});

  complete({lease_one()});
  pass(1s);
  EXPECT_THAT(work(), ElementsAre(kStart + 1h));
}

TEST_F(ScheduleRuns, ATimeRunsOnceAfterAnUnknownCommitOrAClockThatStepsBack) {
  const QuietLog quiet;
  put(hourly_schedule(Missed::kAll, Overlap::kAllow));

  Time time = kStart;
  for (const kv::Fault fault : {kv::Fault::kUnknownAndLost, kv::Fault::kUnknownAndLanded}) {
    int faults = 0;
    fault_plan_.fault_of = [&](const kv::Transaction& transaction) {
      const bool runs_schedule = transaction.writes().contains(keys::schedule(kDigest));
      faults += runs_schedule ? 1 : 0;
      return runs_schedule ? fault : kv::Fault::kNone;
    };
    time += 1h;
    pass(time - clock_.now());
    fault_plan_.fault_of = kv::FaultPlan().fault_of;
    pass(1s);
    EXPECT_EQ(faults, 1);
    EXPECT_THAT(work(), ElementsAre(time));
  }

  clock_.step(-1min);
  pass(1min);
  EXPECT_THAT(work(), IsEmpty());
}

TEST_F(ScheduleRuns, AQuietAccountPassesManySchedulesAndALongCatchUp) {
  constexpr int kSchedules = 2000;
  for (int number = 0; number < kSchedules; ++number) {
    put(hourly_schedule(), {"many", std::to_string(number)});
  }
  put({.timing = {.every = 1s}, .job = job_for(""), .missed = Missed::kAll}, {"behind", "s"});
  put({.timing = {.every = 1h + 1ms}, .job = job_for("", "quiet")}, {"quiet", "s"});
  stop_service();

  clock_.advance(1h + 2ms);
  restart_service();
  EXPECT_LE(rounds_until_leased("quiet"), 10);
  EXPECT_LT(counts("many").ready, kSchedules);
  EXPECT_LT(counts("behind").ready, 3600);

  pass(0s);
  EXPECT_EQ(counts("many").ready, kSchedules);
  EXPECT_EQ(counts("behind").ready, 3600);
}

TEST_F(ScheduleRuns, AnErrorNamesTheField) {
  const std::map<std::string, std::function<void(ScheduleSettings&)>> mistakes = {
      {"either cron or every_ms", [](auto& settings) { settings.timing.every = 1s; }},
      {"every_ms must be 100", [](auto& settings) { settings.timing = {.every = 99ms}; }},
      {"cron: the hour", [](auto& settings) { settings.timing.cron = "0 24 * * *"; }},
      {"Mars/Olympus", [](auto& settings) { settings.timing.timezone = "Mars/Olympus"; }},
      {"job: account", [](auto& settings) { settings.job.path.account = "other"; }},
      {"job: function", [](auto& settings) { settings.job.path.function = ""; }},
      {"job: id", [](auto& settings) { settings.job.id = "once"; }},
      {"job: payload",
       [](auto& settings) { settings.job.payload.bytes.resize(kMaxSchedulePayloadBytes + 1); }},
  };

  for (const auto& [error, make_mistake] : mistakes) {
    ScheduleSettings settings = hourly_schedule();
    make_mistake(settings);
    EXPECT_THAT(run(service_->put_schedule(kDigest, settings)),
                FailsWith(Code::kInvalidArgument, error));
  }
}

}  // namespace
}  // namespace levee::queue
