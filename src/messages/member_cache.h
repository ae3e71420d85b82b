#pragma once

#include <string_view>

#include "base/coalescer.h"
#include "messages/generation_cache.h"
#include "messages/ownership.h"
#include "messages/store.h"

namespace levee::messages {

// Says whether a user is a member of a channel, which every request of an end user asks. It belongs
// to one loop.
//
// The answer reflects every change that was acknowledged before the call. Unlike a page, it is
// remembered on a shared store too, but only by the channel's owner, and only for one term: until
// that ends, no other node can change the members.
class MemberCache {
 public:
  // `ownership` may be null if the store isn't shared.
  MemberCache(LiveStore& store, const ChannelOwnership* ownership, const Generations& generations,
              GenerationCache& cache, Clock& clock)
      : store_(store),
        ownership_(ownership),
        generations_(generations),
        cache_(cache),
        reads_(clock) {}

  Task<Result<bool>> is_member(std::string_view channel, std::string_view user);

 private:
  // Absent while another node may write to the channel.
  std::optional<std::int64_t> term_of(std::string_view channel) const;
  Task<Result<bool>> read(std::string_view channel, std::string_view user);

  LiveStore& store_;
  const ChannelOwnership* const ownership_;
  const Generations& generations_;
  GenerationCache& cache_;
  Coalescer<Result<bool>> reads_;
};

}  // namespace levee::messages
