#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "messages/policy/filtered_store.h"
#include "messages/sequence.h"

namespace levee::messages {

// A message from a file.
struct Import {
  // Equal for two imports that count as identical.
  Fingerprint match_fingerprint() const;

  // Without an ID of its own, it carries the first of its millisecond until it is given a free one.
  Message message;
  bool has_id = false;

  // Identical lines, called twins, are separate messages: the nth of them is already stored if the
  // channel has n. This is how many twins came in earlier batches from the same file.
  std::uint32_t earlier_twins = 0;

  // If set, only its author and content are compared with what the channel has.
  bool match_by_text = false;

  // If set, nothing in its batch is written.
  bool dry_run = false;
};

enum class ImportOutcome {
  kAdded,
  kAlreadyThere,  // As it is, or edited since.
  kDeleted,       // Deleted, purged, expired or erased here, and left so.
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

// Plans to add the messages that the channel doesn't have. It changes a stored message only if that
// is matched by text, has no text, and was never edited. It only reads. Nothing else may write to
// the channel until the plan has been applied.
Task<Result<ImportPlan>> plan_import(FilteredStore& store, Time now, std::string_view channel,
                                     std::span<Import> imports);

// Adds the two kImported records for a plan's writes, which must have a row.
void record_import(VersionSource& versions, ChannelWrites& writes);

}  // namespace levee::messages
