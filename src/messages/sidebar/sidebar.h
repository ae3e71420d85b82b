#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "messages/chat/queries.h"
#include "messages/generation_cache.h"
#include "messages/policy/filtered_store.h"
#include "messages/sidebar/selection.h"

namespace levee::messages {

// Reads users' channels with their unread counts. No count is stored: each comes from the user's
// read marker and the channel's tail, so a send costs the same however many members there are.
//
// It belongs to one loop, and reads the store directly. Where the store isn't shared it caches the
// tails, and a sidebar of unchanged channels then needs only the user's memberships.
class SidebarReader {
 public:
  SidebarReader(FilteredStore& store, const Generations& generations, GenerationCache& cache)
      : store_(store), generations_(generations), cache_(cache) {}

  // See Service::user_channels.
  Task<Result<Listing<UserChannel>>> read(std::string_view user, std::string_view account,
                                          ListQuery query);

 private:
  using Line = SidebarSelection::Line;

  Task<Result<>> select(std::vector<SideRecord> memberships, SidebarSelection& selection);
  Task<Result<>> drop_if_expired(std::string_view channel, Line& line);
  Task<Result<>> read_and_offer(std::string channel, MessageId read_id,
                                SidebarSelection& selection);
  Task<Result<>> count_further(std::string_view user, Line line, UserChannel& counted);
  void remember(std::string_view channel, const Line& line);

  FilteredStore& store_;
  const Generations& generations_;
  GenerationCache& cache_;  // A tail's key is its channel's name.
};

}  // namespace levee::messages
