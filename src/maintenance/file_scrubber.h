#pragma once

#include <memory>
#include <vector>

#include "base/clock.h"
#include "base/metrics.h"
#include "levee/v1/erasure_notes.pb.h"
#include "stores/opener.h"

namespace levee::maintenance {

// Removes deleted and replaced records from the files of every embedded store that the opener has
// open. It works on a thread of its own. Destroying it abandons that work, and waits for the
// thread. Thread-safe.
class FileScrubber {
 public:
  // With `within`, it also scrubs by itself, so that nothing dead stays in a file for longer.
  FileScrubber(stores::Opener& opener, Clock& clock, Metrics& metrics,
               std::optional<Duration> within);
  ~FileScrubber();

  // The first call for an erasure asks for it to be recorded in the data folder and in the known
  // directories of backups, and for a scrub that begins after that. Erasures that wait together
  // share one scrub. Later calls say whether it has ended, and the last step has the bytes that
  // were rewritten, the backups and other copies, and the queue's tiers in FoundationDB. After an
  // error, the next call begins again. It doesn't block.
  Result<v1::ErasureStep> scrub_for(const v1::ScrubFilesRequest& request);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace levee::maintenance
