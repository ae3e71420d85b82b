#pragma once

#include <map>
#include <string>
#include <vector>

#include "messages/ownership.h"
#include "messages/store.h"

namespace levee::messages {

// Writes to a shared store only while this node owns the channel, and sees each write through.
//
// A write that fails with kUnknown may become visible at any later time. So it is kept, and is
// applied again before the channel's next turn does anything else. No cursor can then pass it.
//
// It is for one loop's channels, and each call is made in the channel's turn. On a store that isn't
// shared the permit is null, and writes pass straight through.
class FencedWriter {
 public:
  // `ownership` is null where nothing else ever writes to the store.
  FencedWriter(LiveStore& store, Ownership* ownership) : store_(store), ownership_(ownership) {}

  // Begins a turn.
  Task<Result<WritePermitPtr>> begin(const std::string& channel);

  // Fails with kUnavailable unless the channel has been this node's since `begin`.
  Task<Result<>> confirm(const WritePermitPtr& permit, const std::string& channel);

  Task<Result<>> apply(WritePermitPtr permit, ChannelWrites writes);

  // The channels that have a write with an unknown outcome.
  std::vector<std::string> unsettled_channels() const;

 private:
  struct UnsettledWrite {
    WritePermitPtr permit;
    std::vector<ChannelWrites> steps;
  };

  Task<Result<>> apply_and_confirm(const UnsettledWrite& write);
  Task<Result<>> settle(const std::string& channel);

  LiveStore& store_;
  Ownership* const ownership_;
  std::map<std::string, UnsettledWrite> unsettled_;
};

}  // namespace levee::messages
