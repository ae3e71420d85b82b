#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/task.h"
#include "erasure/deployment.h"
#include "messages/service.h"

namespace levee::erasure {

// One place that an erasure must reach. The Eraser takes each erasure through an ordered list of
// parts, and calls them on its home loop. Each erasure has parts of its own, and gets new ones when
// it resumes.
class Part {
 public:
  struct Progress {
    const messages::Erasure& erasure;
    const v1::Erasure& status;

    // Empty at the start. A step updates it, and it is stored now and then. So it must mean the
    // same on every node and after a migration, and must not hold a user's name.
    std::string& cursor;

    // A step that waits for something sets how long, so that other erasures run meanwhile.
    Duration& pause;
  };

  virtual ~Part() = default;

  // It is stored, so it must never change.
  virtual std::string_view name() const = 0;

  // The erasure's state while it is in this part. It is sealed when it first leaves STATE_RUNNING.
  virtual v1::Erasure::State state() const = 0;

  // False if it can't tell the subject's data from what was written after the cutoff.
  virtual bool obeys_cutoff() const { return true; }

  // Does a bounded amount of work. It must be safe to repeat from any earlier cursor. After an
  // error it is called again later. A part that the subject doesn't concern ends at once.
  virtual Task<Result<v1::ErasureStep>> step(Progress progress) = 0;
};

// What the Eraser and its parts work with.
struct Context {
  messages::Service& messages;
  Deployment& deployment;
  Clock& clock;
};

}  // namespace levee::erasure
