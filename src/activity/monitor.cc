#include "activity/monitor.h"

#include "base/log.h"
#include "base/text.h"

namespace levee::activity {
namespace {

constexpr Duration kCollectEvery = std::chrono::seconds(1);

// A flood is logged at most once in each pause.
constexpr Duration kFloodLogPause = std::chrono::minutes(1);

}  // namespace

Monitor::Monitor(Tracker& tracker, Loop& loop, Clock& clock, Metrics& metrics)
    : tracker_(tracker),
      clock_(clock),
      channel_{"channel", "requests",
               metrics.gauge("levee_hottest_channel_ratio",
                             "The hottest channel's share of the requests about channels.")},
      account_{"account", "job events",
               metrics.gauge("levee_hottest_account_ratio",
                             "The hottest account's share of job events or of worker time.")},
      window_{.total = {.end = clock.now()}} {
  scope_.spawn(loop, keep_collecting());
}

Monitor::Window Monitor::window() const {
  const std::scoped_lock lock(mutex_);
  return window_;
}

std::vector<Sample> Monitor::samples(std::size_t count) const {
  const std::scoped_lock lock(mutex_);
  return {samples_.end() - std::min(count, samples_.size()), samples_.end()};
}

Task<> Monitor::keep_collecting() {
  const std::stop_token stop = scope_.token();

  while (!stop.stop_requested()) {
    co_await clock_.sleep(kCollectEvery, stop);
    Period period = co_await tracker_.collect();
    if (period.length > Duration(0)) {  // It isn't if the clock has stepped back.
      add(std::move(period));
    }
  }
}

void Monitor::add(Period period) {
  const Sample sample = Sample::of(period);
  incident_log_.add(period);
  periods_.push_back(std::move(period));
  if (periods_.size() > kWindowPeriods) {
    periods_.pop_front();
  }

  Period recent{.end = sample.end};
  for (const Period& each : periods_) {
    recent += each;
    recent.length += each.length;
  }
  Window window{Sample::of(recent), hottest_channels(recent, kMaxNames),
                hottest_accounts(recent, kMaxNames), incident_log_.incidents()};

  const HotChannel channel = window.channels.empty() ? HotChannel() : window.channels.front();
  channel_.report(channel.name, channel.share, per_second(channel.tally.requests(), recent.length),
                  recent.end);
  const HotAccount account = window.accounts.empty() ? HotAccount() : window.accounts.front();
  account_.report(account.name, std::max(account.event_share, account.worker_share),
                  per_second(account.tally.events(), recent.length), recent.end);

  const std::scoped_lock lock(mutex_);
  window_ = std::move(window);
  samples_.push_back(sample);
  if (samples_.size() > kMaxSamples) {
    samples_.pop_front();
  }
}

void Monitor::HottestReporter::report(const std::string& name, double share, double rate,
                                      Time now) {
  share_gauge.Set(share);
  if (share < kFloodShare || rate < kFloodRate || now < quiet_until) {
    return;
  }

  quiet_until = now + kFloodLogPause;
  log_event(Severity::kInfo, "hot_" + kind,
            fmt::format("{} {} is hot: {:.0f} {} a second, and {:.0f}% of this node's load", kind,
                        quote(name), rate, unit, share * 100),
            {{kind, name}, {"rate", rate}, {"share", share}});
}

}  // namespace levee::activity
