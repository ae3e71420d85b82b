#pragma once

#include <deque>
#include <string>

#include "activity/period.h"

namespace levee::activity {

// A name floods a node when it reaches both this share of the load and this rate.
inline constexpr double kFloodShare = 0.5;
inline constexpr double kFloodRate = 500;

// A time in which one channel or one account flooded a node.
struct Incident {
  enum class Kind { kChannel, kAccount };

  Kind kind = Kind::kChannel;
  std::string name;
  Time began;
  Time last_seen;
  bool is_ongoing = false;
  double peak_rate = 0;  // Of requests, or of job events.
};

// The latest incidents, so that a spike on a plot still has a name once it has passed.
class IncidentLog {
 public:
  static constexpr std::size_t kCapacity = 20;

  // A flood that resumes within this time is the same incident.
  static constexpr Duration kLongestLull = std::chrono::seconds(10);

  void add(const Period& period);

  // The one that was seen last comes first.
  const std::deque<Incident>& incidents() const { return incidents_; }

 private:
  void record(Incident::Kind kind, const std::string& name, double rate, const Period& period);

  std::deque<Incident> incidents_;
};

}  // namespace levee::activity
