#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "messages/channel.h"

namespace levee::messages {

// Finds the writes that became visible after the change feed's cursors had passed them, and adds
// them to the feed.
//
// Only a write from an InDoubtPeriod can be late in that way. So while a follower's cursor lies
// near such a period, this reads the period again, at growing intervals, and adds a change record
// for each write that it finds there for the first time. It is for one loop's channels.
class LateWriteFinder {
 public:
  // `ownership` may be null, and there are then no in-doubt periods.
  LateWriteFinder(LiveStore& store, const ChannelOwnership* ownership, const Clock& clock)
      : store_(store), ownership_(ownership), clock_(clock) {}

  // Makes the checks that are due for a follower at `cursor`.
  Task<Result<>> check(Channel& channel, Version cursor);

  // Frees the memory of checks that nobody has needed for a while.
  void forget_idle();

 private:
  // The state of the checks of one in-doubt period in one channel.
  struct Watch {
    Time started;
    Time last_used;
    Time next_check;  // Time::max() after the last one.
    bool is_checking = false;

    // The version of each change, and that of its message when it was republished.
    std::set<std::pair<Version, Version>> republished;
  };

  Task<Result<>> check_now(Channel& channel, const InDoubtPeriod& period, Watch& watch);
  Task<Result<>> republish_new(Channel& channel, const InDoubtPeriod& period, Watch& watch);

  LiveStore& store_;
  const ChannelOwnership* const ownership_;
  const Clock& clock_;
  std::map<std::pair<std::string, InDoubtPeriod>, Watch> watches_;
};

}  // namespace levee::messages
