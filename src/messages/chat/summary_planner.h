#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "messages/chat/side_draft.h"
#include "messages/chat/writes.h"
#include "messages/spaces.h"

namespace levee::messages {

// Plans one turn's changes to replies, reactions, pins and mentions.
//
// A count in a summary equals the live records in its list, because it moves only when one of those
// records appears or goes. So every change here is safe to repeat.
//
// First say what to expect, then `load`, then make the changes, and then `finish`. The caller
// checks that a message exists before it gets a reaction or a pin.
class SummaryPlanner {
 public:
  // Whether followers of the change feed are told of a change.
  enum class Followers { kTold, kNotTold };

  SummaryPlanner(std::string_view channel, SideDraft& draft, VersionSource& versions)
      : channel_(channel), draft_(draft), versions_(versions) {}

  // `id` is absent if it has yet to be drawn, and so can't be in any list.
  void expect_reply(MessageId parent, std::optional<MessageId> id);
  void expect_deletion(const Message& message);
  void expect(const React& reaction);
  void expect(const AddUnnamedReactions& reactions);
  void expect(const Pin& pin);

  // Loads all that the draft has been asked for.
  Task<Result<>> load(LiveStore& store);

  void add_message(const Message& message, Followers followers);
  void add_reply(MessageId parent, MessageId id, Followers followers);
  void remove_message(const Message& message);

  Result<> apply(const React& reaction);
  Result<> apply(const AddUnnamedReactions& reactions);
  Result<> apply(const Pin& pin, MessageId purged_before);

  // Puts the summaries and the pins into the draft, and appends their change records.
  Task<Result<>> finish(LiveStore& store, std::vector<ChangeRecord>& changes);

 private:
  struct OpenSummary {
    SummaryRecord stored;
    SummaryRecord current;
    bool is_told = false;

    // The replies that this turn has listed and unlisted.
    std::set<MessageId> added;
    std::set<MessageId> removed;
  };

  OpenSummary& open(MessageId id, Followers followers);
  Result<SummaryRecord::Emoji*> find_or_add_emoji(MessageId id, std::string_view name,
                                                  Followers followers);
  void remove_reply(MessageId parent, MessageId id);
  void unpin(MessageId id, Followers followers);
  Task<Result<>> find_last_reply(LiveStore& store, MessageId parent, OpenSummary& summary);

  const std::string_view channel_;
  SideDraft& draft_;
  VersionSource& versions_;

  std::map<MessageId, OpenSummary> summaries_;
  std::set<MessageId> deletions_;  // Those that are expected.
  bool needs_pins_ = false;
  std::vector<PinRecord> pins_;
  bool have_pins_changed_ = false;
};

// Adds to `writes` the side records of its rows, which an import is about to store.
Task<Result<>> plan_imported_lists(LiveStore& store, VersionSource& versions,
                                   ChannelWrites& writes);

}  // namespace levee::messages
