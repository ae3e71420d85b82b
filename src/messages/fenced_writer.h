#pragma once

#include <map>
#include <string>
#include <vector>

#include "messages/observer.h"
#include "messages/ownership.h"
#include "messages/store.h"

namespace levee::messages {

// Fencing: writes to a shared store only while this node owns the channel, and retries each write
// until its outcome is known.
//
// A write that fails with kUnknown is in doubt: it may become visible at any later time. So it is
// kept, and is applied again before the channel's next turn does anything else. No cursor can then
// pass it.
//
// It is for one loop's channels, and each call is made in the channel's turn. On a store that isn't
// shared the permit is null, and writes pass straight through.
class FencedWriter {
 public:
  // A replay completes a half-made write, which other writes may have followed.
  enum class Attempt { kFirst, kReplay };

  // `ownership` is null where nothing else ever writes to the store.
  // Each observer is null while there is none.
  FencedWriter(LiveStore& store, ChannelOwnership* ownership, ChangeObserver* const& observer,
               WriteObserver* const& write_observer)
      : store_(store),
        ownership_(ownership),
        observer_(observer),
        write_observer_(write_observer) {}

  // Begins a turn: resolves the channel's in-doubt write, if any, and acquires a permit.
  Task<Result<WritePermitPtr>> begin(const std::string& channel);

  // Fails with kUnavailable unless this node has owned the channel ever since `begin`.
  Task<Result<>> confirm(const WritePermitPtr& permit, const std::string& channel);

  Task<Result<>> apply(WritePermitPtr permit, ChannelWrites writes);

  // Applies each of one channel's steps only once the one before it is stored. There must be one.
  Task<Result<>> apply_in_steps(WritePermitPtr permit, std::vector<ChannelWrites> steps,
                                Attempt attempt = Attempt::kFirst);

  // The channels that have an in-doubt write.
  std::vector<std::string> in_doubt_channels() const;

 private:
  struct InDoubtWrite {
    WritePermitPtr permit;
    std::vector<ChannelWrites> steps;
    Attempt attempt = Attempt::kFirst;
  };

  Task<Result<>> apply_and_confirm(const InDoubtWrite& write);
  Task<Result<>> resolve(const std::string& channel);
  void report(const ChannelWrites& writes, const Result<>& outcome, Attempt attempt) const;

  LiveStore& store_;
  ChannelOwnership* const ownership_;
  ChangeObserver* const& observer_;
  WriteObserver* const& write_observer_;
  std::map<std::string, InDoubtWrite> in_doubt_;
};

}  // namespace levee::messages
