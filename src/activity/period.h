#pragma once

#include <algorithm>
#include <cstdint>

#include "activity/heavy_hitters.h"
#include "activity/latencies.h"

namespace levee::activity {

struct ChannelTally {
  std::int64_t requests() const { return reads + writes + other_reads + errors; }
  std::int64_t weight() const { return requests() + store_reads; }

  void operator+=(const ChannelTally& more) {
    reads += more.reads;
    store_reads += more.store_reads;
    writes += more.writes;
    other_reads += more.other_reads;
    errors += more.errors;
  }

  std::int64_t reads = 0;  // This and `store_reads` count page reads.
  std::int64_t store_reads = 0;
  std::int64_t writes = 0;
  std::int64_t other_reads = 0;
  std::int64_t errors = 0;
};

struct AccountTally {
  // Slow jobs make an account hot without many events, so the time that it occupies workers adds to
  // its weight.
  static constexpr Duration kWorkerTimePerEvent = std::chrono::milliseconds(10);

  std::int64_t events() const { return enqueued + leased + completed + failed; }
  std::int64_t weight() const { return events() + worker_time / kWorkerTimePerEvent; }

  void operator+=(const AccountTally& more) {
    enqueued += more.enqueued;
    leased += more.leased;
    completed += more.completed;
    failed += more.failed;
    worker_time += more.worker_time;
    total_wait_ms += more.total_wait_ms;
    longest_wait = std::max(longest_wait, more.longest_wait);
  }

  std::int64_t enqueued = 0;
  std::int64_t leased = 0;
  std::int64_t completed = 0;
  std::int64_t failed = 0;
  Duration worker_time{0};

  // Of the jobs that were leased.
  double total_wait_ms = 0;
  Duration longest_wait{0};
};

// What happened on a node, or on one of its loops, in some span of time. Its size is bounded.
struct Period {
  // Leaves `length` and `end` alone, since the other period may cover the same time or a later one.
  void operator+=(const Period& more) {
    channels += more.channels;
    accounts += more.accounts;
    errors += more.errors;
    page_reads += more.page_reads;
    writes += more.writes;
    enqueues += more.enqueues;
    job_waits += more.job_waits;
  }

  Duration length{0};
  Time end;

  HeavyHitters<ChannelTally> channels;
  HeavyHitters<AccountTally> accounts;
  std::int64_t errors = 0;

  Latencies page_reads;
  Latencies writes;
  Latencies enqueues;
  Latencies job_waits;
};

}  // namespace levee::activity
