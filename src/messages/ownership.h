#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/task.h"
#include "base/time.h"

namespace levee::messages {

// The right to write to a channel of a shared store. The channel's next owner waits until every
// copy has been dropped, or until `valid_until`.
struct WritePermit {
  int node_id = 0;

  // Changes whenever other nodes may have taken some of this node's channels.
  std::int64_t term = 0;

  Time issued_at;
  std::chrono::steady_clock::time_point valid_until;
};

using WritePermitPtr = std::shared_ptr<const WritePermit>;

// A period in which a node made in-doubt writes: writes whose outcome nobody knows, usually because
// the node crashed. Such a write may yet become visible, behind the cursors that the channel's next
// owner has given out.
struct InDoubtPeriod {
  int node_id = 0;
  Time from;
  Time to;

  // The feed looks for such writes until then.
  Time watched_until;

  auto operator<=>(const InDoubtPeriod&) const = default;
};

// Whether this node owns the channel just now, for background work that the nodes divide. Any loop
// may call it.
using OwnsChannel = std::function<bool(std::string_view channel)>;

// Gives each channel of a shared store one writer at a time. The ring implements it. Any loop may
// call it.
class ChannelOwnership {
 public:
  virtual ~ChannelOwnership() = default;

  // False while this process is the store's only user. Writes then need no permit.
  virtual bool is_shared() const = 0;

  // Waits while the channel is being handed to this node. Fails with kUnavailable if another node
  // owns it, or if this node can't renew its lease.
  virtual Task<Result<WritePermitPtr>> acquire(std::string_view channel) = 0;

  // The term of the permit that `acquire` would give without waiting, if there is one.
  virtual std::optional<std::int64_t> current_term(std::string_view /*channel*/) const {
    return std::nullopt;
  }

  // Whether no other node can have written to the channel since the permit was issued. Fails with
  // kUnavailable while this node can't tell.
  virtual Task<Result<bool>> has_owned_since(const WritePermit& permit,
                                             std::string_view channel) = 0;

  // Gives up on an in-doubt write that was made under this permit, which records an InDoubtPeriod.
  virtual void abandon(WritePermitPtr permit) = 0;

  // The in-doubt periods from which a cursor at this time may have passed a write.
  virtual std::vector<InDoubtPeriod> in_doubt_periods_at(Time cursor) const = 0;
};

}  // namespace levee::messages
