#include "messages/chat/recovery.h"

#include "base/text.h"
#include "messages/chat/side_reads.h"
#include "messages/redo.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

// Followers may have passed a half-made write's updates before its summaries were there. Its rows
// need no such help, because LateWriteFinder sees when they change.
void repeat_updates(std::vector<ChangeRecord>& changes, VersionSource& versions) {
  const std::size_t count = changes.size();
  for (std::size_t index = 0; index < count; ++index) {
    if (const ChangeRecord change = changes[index]; change.kind == ChangeRecord::Kind::kUpdated) {
      changes.push_back({versions.next(), change.kind, change.id});
    }
  }
}

}  // namespace

Task<Result<bool>> complete_half_made_write(LiveStore& store, FencedWriter& writer,
                                            WritePermitPtr permit, const std::string& channel,
                                            VersionSource& versions) {
  const auto records =
      LEVEE_CO_TRY(co_await find_records(store, {redo_key(channel), unfinished_key(channel)}));
  const std::optional<SideRecord>& redo = records[0];
  const Version redo_version = redo ? redo->version : kBeforeAll;
  const Version hint_version = records[1] ? records[1]->version : kBeforeAll;
  const Version version = std::max(redo_version, hint_version);
  versions.raise_floor(version);

  // The hint is stored just before the redo record, with the same version. So if it is the newer
  // one, that record may still be on its way, and a marker keeps it from ever appearing.
  const bool is_half_made = redo && redo->value;
  std::vector<ChannelWrites> steps;
  if (is_half_made) {
    std::optional<ChannelWrites> writes = decode_redo(channel, *redo->value);
    if (!writes) {
      co_return damaged_record(redo->key);
    }
    repeat_updates(writes->changes, versions);
    steps = steps_after_redo(std::move(*writes), version);
  } else if (permit && hint_version > redo_version) {
    steps.push_back({.channel = channel, .side = {{redo_key(channel), version}}});
  } else {
    co_return false;
  }

  const Result<> applied = co_await writer.apply_in_steps(std::move(permit), std::move(steps),
                                                          FencedWriter::Attempt::kReplay);
  if (!applied) {
    co_return fail(Code::kUnavailable, "an earlier write to channel {} hasn't gone through yet: {}",
                   quote(channel), applied.error().message);
  }
  co_return is_half_made;
}

}  // namespace levee::messages
