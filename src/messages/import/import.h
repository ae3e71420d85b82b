#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "messages/store.h"

namespace levee::messages {

// A message from a file.
struct Import {
  // Equal for two imports that count as identical.
  Fingerprint likeness() const;

  // Without an ID of its own, it carries the first of its millisecond until it is given a free one.
  Message message;
  bool has_id = false;

  // Identical lines are separate messages: the nth of them is there if the channel has n. This is
  // how many came in earlier batches from the same file.
  std::uint32_t earlier_twins = 0;

  // Only its author and content are compared with what the channel has.
  bool match_by_text = false;

  // Nothing that is imported together with it is written.
  bool dry_run = false;
};

enum class ImportOutcome {
  kAdded,
  kAlreadyThere,  // As it is, or edited since.
  kDeleted,       // Deleted or purged here, and left so.
};

struct Imported {
  ImportOutcome outcome;
  MessageId id;
  bool is_completed = false;  // It was there without any text, and now has the import's.
};

using ImportResult = Result<Imported>;

struct ImportPlan {
  std::vector<ImportResult> results;  // They hold once `writes` have been applied.
  ChannelWrites writes;
};

// Plans to add those that the channel doesn't have. Of those that it has, it changes only one that
// is matched by text, has none, and was never edited. It only reads. Nothing else may write to the
// channel until the plan has been applied.
Task<Result<ImportPlan>> plan_import(LiveStore& store, Time now, std::string_view channel,
                                     std::span<Import> imports);

}  // namespace levee::messages
