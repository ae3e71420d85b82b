#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "messages/channel.h"

namespace levee::messages {

// Brings to the change feed the writes that became visible behind its cursors.
//
// Only a write from the period of a Doubt can do that. So while a follower's cursor lies near one,
// this reads the period again, at growing intervals, and adds a change record for each write that
// it finds there for the first time. It is for one loop's channels.
class LateWrites {
 public:
  // `ownership` may be null, and there are then no doubts.
  LateWrites(LiveStore& store, const Ownership* ownership, const Clock& clock)
      : store_(store), ownership_(ownership), clock_(clock) {}

  // Makes the checks that are due for a follower at `cursor`, and gives the time until its next.
  Task<Result<Duration>> check(Channel& channel, Version cursor);

  // Frees the memory of checks that nobody has needed for a while.
  void forget_idle();

 private:
  // What has been done about one doubt in one channel.
  struct Watch {
    Time started;
    Time last_used;
    Time next_check;  // Time::max() after the last one.
    bool is_checking = false;

    // The version of each change, and that of its message when it was announced.
    std::set<std::pair<Version, Version>> announced;
  };

  Task<Result<>> check_now(Channel& channel, const Doubt& doubt, Watch& watch);
  Task<Result<>> announce_new(Channel& channel, const Doubt& doubt, Watch& watch);

  LiveStore& store_;
  const Ownership* const ownership_;
  const Clock& clock_;
  std::map<std::pair<std::string, Doubt>, Watch> watches_;
};

}  // namespace levee::messages
