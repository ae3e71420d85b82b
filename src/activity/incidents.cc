#include "activity/incidents.h"

#include "activity/summary.h"

namespace levee::activity {

void IncidentLog::add(const Period& period) {
  for (Incident& incident : incidents_) {
    incident.is_ongoing = incident.is_ongoing && period.end - incident.last_seen <= kLongestLull;
  }

  for (const HotChannel& hot : hottest_channels(period, 1)) {
    const double rate = per_second(hot.tally.requests(), period.length);
    if (hot.share >= kFloodShare && rate >= kFloodRate) {
      record(Incident::Kind::kChannel, hot.name, rate, period);
    }
  }

  // One account may have most of the events while another has most of the workers.
  for (const HotAccount& hot : hottest_accounts(period, 2)) {
    const double rate = per_second(hot.tally.events(), period.length);
    if (std::max(hot.event_share, hot.worker_share) >= kFloodShare && rate >= kFloodRate) {
      record(Incident::Kind::kAccount, hot.name, rate, period);
    }
  }
}

void IncidentLog::record(Incident::Kind kind, const std::string& name, double rate,
                         const Period& period) {
  Incident incident{kind, name, period.end - period.length, period.end, true, rate};

  const auto earlier = std::ranges::find_if(incidents_, [&](const Incident& each) {
    return each.is_ongoing && each.kind == kind && each.name == name;
  });
  if (earlier != incidents_.end()) {
    incident.began = earlier->began;
    incident.peak_rate = std::max(rate, earlier->peak_rate);
    incidents_.erase(earlier);
  }

  incidents_.push_front(std::move(incident));
  if (incidents_.size() > kCapacity) {
    incidents_.pop_back();
  }
}

}  // namespace levee::activity
