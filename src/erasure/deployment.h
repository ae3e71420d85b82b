#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "levee/v1/erasure.pb.h"
#include "messages/policy/writes.h"

namespace levee::erasure {

// The message stores as they are at one moment.
struct Stores {
  std::vector<std::shared_ptr<messages::MessageStore>> all;  // The primary comes first.
  bool is_migrating = false;
  std::string primary_url;
};

// What retention and erasure need of the node and its ring. Any loop may call it.
class Deployment {
 public:
  virtual ~Deployment() = default;

  virtual bool owns(std::string_view channel) const = 0;

  // These three run here, or on the node that owns the channel or holds the job queue.
  virtual Task<Result<messages::Erased>> erase(std::string_view channel, messages::Erase write) = 0;
  virtual Task<Result<v1::ErasureStep>> erase_jobs(v1::EraseJobsRequest request) = 0;
  virtual Task<Result<v1::ErasureStep>> scrub_files(v1::ScrubFilesRequest request) = 0;

  // Does a step towards removing the subject from the search index on every node, and gives whether
  // that has ended. `cursor` is as in Part::Progress.
  virtual Task<Result<bool>> erase_from_index(const messages::Erasure& erasure,
                                              std::string& cursor) = 0;

  // During a migration it gives only the primary while the secondary can't be reached.
  virtual Task<Result<Stores>> stores() = 0;

  // As Migrator::settle_journal.
  virtual Task<Result<>> settle_migration() = 0;

  // Until when a write from before this time may still land. Nothing if none is in doubt.
  virtual std::optional<Time> in_doubt_until(Time time) const = 0;
};

}  // namespace levee::erasure
