#pragma once

#include <optional>
#include <string>
#include <vector>

#include "activity/period.h"

// Summaries of a Period, small enough to keep and to show.
namespace levee::activity {

struct Percentiles {
  Duration p50;
  Duration p99;
};

// A Period without its names.
struct Sample {
  static Sample of(const Period& period);

  Duration length{0};
  Time end;

  ChannelTally messages;
  AccountTally jobs;
  std::int64_t errors = 0;

  std::optional<Percentiles> page_reads;
  std::optional<Percentiles> writes;
  std::optional<Percentiles> enqueues;
  std::optional<Percentiles> job_waits;
};

struct HotChannel {
  std::string name;
  ChannelTally tally;
  double share = 0;  // Of all requests about channels.
};

struct HotAccount {
  std::string name;
  AccountTally tally;
  double event_share = 0;
  double worker_share = 0;
};

std::vector<HotChannel> hottest_channels(const Period& period, std::size_t limit);

// By the larger of an account's two shares: it can flood the queue, or hold the workers.
std::vector<HotAccount> hottest_accounts(const Period& period, std::size_t limit);

// Both are 0 where there is nothing to divide by.
double share_of(double part, double whole);
double per_second(double count, Duration length);

}  // namespace levee::activity
