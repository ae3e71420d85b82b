#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "messages/service.h"
#include "search/indexer/checkpoint.h"
#include "search/indexer/draft.h"

namespace levee::search {

// Brings one channel up to date from the store, in bounded steps. It follows the change feed from
// the checkpoint, and then scans the checkpoint's unscanned range, newest first.
class CatchUp {
 public:
  // What the index holds of a channel that has no usable checkpoint.
  enum class Leftovers {
    kPossible,
    kNone,  // So a scan needn't remove anything, which is most of its cost in a small channel.
  };

  CatchUp(std::string channel, const Checkpoint& checkpoint);
  CatchUp(std::string channel, std::uint64_t lineage, Leftovers leftovers);

  // Makes it follow the feed again, from no later than this.
  void rewind(messages::Version after);

  // While this holds, its feed will bring every write that has been stored so far.
  bool is_following() const { return is_following_ && !is_starting_over_; }
  bool is_done() const { return !is_following_ && !checkpoint_.unscanned; }

  // The drafts must be applied in order, and before any write that is stored later. A step that
  // fails may be repeated. Nothing else may be called during one.
  Task<Result<Draft>> step(messages::Service& messages, std::stop_token stop);

 private:
  void start_over();
  Task<Result<Draft>> follow(messages::Service& messages, std::stop_token stop);
  Task<Result<Draft>> scan(messages::Service& messages);

  std::string channel_;
  Checkpoint checkpoint_;
  Leftovers leftovers_ = Leftovers::kPossible;
  bool is_following_ = true;
  bool is_starting_over_ = false;  // It has no position in the feed yet.
};

}  // namespace levee::search
