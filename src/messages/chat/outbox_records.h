#pragma once

#include <string_view>
#include <vector>

#include "messages/chat/queries.h"
#include "messages/chat/side_draft.h"
#include "messages/outbox.h"

// How outbox entries are added, settled and found.
namespace levee::messages {

// Also marks the channel as unfinished.
void add_outbox_entry(SideDraft& draft, std::string_view channel, const OutboxEntry& entry);

// Replaces the entry by what is left of it, or removes it if it has no jobs.
void settle_outbox_entry(SideDraft& draft, VersionSource& versions, std::string_view channel,
                         const OutboxEntry& entry);

// Settles every entry below `end` at once, by moving the start of the outbox. Their records stay.
Task<Result<>> settle_entries_below(LiveStore& store, SideDraft& draft, VersionSource& versions,
                                    std::string_view channel, Version end);

// The version of the first unsettled entry, or `horizon` if that is lower. It needs no turn if no
// entry can appear below `horizon` any more.
Task<Result<Version>> skip_settled_entries(LiveStore& store, std::string_view channel,
                                           Version horizon);

struct FinishPlan {
  std::vector<ChannelWrites> steps;
  bool has_entries = false;
};

// Plans to move the start of the outbox up to its first entry, and to say that the channel is
// finished if there is none. Call it in a turn that has recovered the channel's redo record. It
// doesn't look at the entries below `settled_below`.
Task<Result<FinishPlan>> plan_finish(LiveStore& store, std::string_view channel,
                                     VersionSource& versions, Version settled_below);

// See Service::read_outbox.
Task<Result<Listing<OutboxEntry>>> list_outbox(LiveStore& store, std::string_view channel,
                                               ListQuery query);

}  // namespace levee::messages
