#pragma once

#include <stop_token>

#include "base/clock.h"
#include "base/task.h"

namespace levee::erasure {

// Makes background work give way to live traffic. It rests for as long as its steps took, and steps
// take longer on a busy node. Make a new one after any other wait. It belongs to one loop.
class Pacer {
 public:
  Pacer(Clock& clock, std::stop_token stop);

  // Call it between steps. Returns false after a stop.
  Task<bool> rest();

 private:
  Clock& clock_;
  const std::stop_token stop_;
  Time step_began_;
};

}  // namespace levee::erasure
