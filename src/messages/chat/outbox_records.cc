#include "messages/chat/outbox_records.h"

#include <spdlog/spdlog.h>

#include "base/text.h"
#include "messages/chat/side_reads.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

// A marker in a transient space is only sure to win over the versions of earlier milliseconds.
void draw_after_millisecond_of(VersionSource& versions, Version version) {
  versions.raise_floor(last_id_at(time_of(version)));
}

// The ID of the first live entry from `start` on, and below `end`. It doesn't decode the entry, so
// that a damaged one holds the start back like any other.
Task<Result<std::optional<Version>>> first_outbox_version(LiveStore& store,
                                                          std::string_view channel, Version start,
                                                          Version end) {
  SideQuery query{.list = outbox_list(channel), .from = encode_id(start), .to = encode_id(end)};
  while (true) {
    const SideSlice slice = LEVEE_CO_TRY(co_await store.read_side(query));
    if (!slice.records.empty()) {
      co_return std::optional(decode_id(slice.records.front().key.key).value_or(start));
    }
    if (!slice.stopped_at) {
      co_return std::optional<Version>();
    }
    continue_after(query, *slice.stopped_at);
    co_await yield();
  }
}

Task<Result<Version>> read_outbox_start(LiveStore& store, std::string_view channel) {
  const auto stored = LEVEE_CO_TRY(co_await find_value(store, outbox_start_key(channel)));
  co_return stored ? *decode_id(*stored) : kBeforeAll;
}

}  // namespace

void add_outbox_entry(SideDraft& draft, std::string_view channel, const OutboxEntry& entry) {
  draft.put(outbox_key(channel, entry.version), encode_outbox_entry(entry), entry.version);
  draft.put(unfinished_key(channel), "");
}

void settle_outbox_entry(SideDraft& draft, VersionSource& versions, std::string_view channel,
                         const OutboxEntry& entry) {
  draw_after_millisecond_of(versions, entry.version);
  if (entry.jobs.empty()) {
    draft.remove(outbox_key(channel, entry.version));
  } else {
    draft.put(outbox_key(channel, entry.version), encode_outbox_entry(entry));
  }
}

Task<Result<>> settle_entries_below(LiveStore& store, SideDraft& draft, VersionSource& versions,
                                    std::string_view channel, Version end) {
  if (LEVEE_CO_TRY(co_await skip_settled_entries(store, channel, end)) == end) {
    co_return Result<>();
  }

  const auto records = LEVEE_CO_TRY(co_await find_records(store, {outbox_start_key(channel)}));
  if (const std::optional<SideRecord>& start = records.front()) {
    versions.raise_floor(start->version);
  }
  draft.put(outbox_start_key(channel), encode_id(end));
  co_return Result<>();
}

Task<Result<Version>> skip_settled_entries(LiveStore& store, std::string_view channel,
                                           Version horizon) {
  const Version start = LEVEE_CO_TRY(co_await read_outbox_start(store, channel));
  if (start >= horizon) {
    co_return horizon;
  }

  const std::optional<Version> first =
      LEVEE_CO_TRY(co_await first_outbox_version(store, channel, start, horizon));
  co_return first.value_or(horizon);
}

// The marker on the redo record has a step of its own. Once it is stored, no earlier owner's write
// can land late and bring an entry that lies below the new start.
Task<Result<FinishPlan>> plan_finish(LiveStore& store, std::string_view channel,
                                     VersionSource& versions, Version settled_below) {
  const auto records = LEVEE_CO_TRY(
      co_await find_records(store, {outbox_start_key(channel), unfinished_key(channel)}));
  const std::optional<SideRecord>& stored_start = records[0];
  const std::optional<SideRecord>& hint = records[1];

  Version start = kBeforeAll;
  if (stored_start) {
    versions.raise_floor(stored_start->version);
    start = stored_start->value ? *decode_id(*stored_start->value) : kBeforeAll;
  }
  const std::optional<Version> first = LEVEE_CO_TRY(
      co_await first_outbox_version(store, channel, std::max(start, settled_below), kAfterAll));
  if (hint && hint->value && !first) {
    draw_after_millisecond_of(versions, hint->version);
  }

  const Version version = versions.next();
  std::vector<ChannelWrites> steps(2, {.channel = std::string(channel)});
  steps[0].side.push_back({redo_key(channel), version});
  steps[1].side.push_back({outbox_start_key(channel), version, encode_id(first.value_or(version))});
  if (!first) {
    steps[1].side.push_back({unfinished_key(channel), version});
  }
  co_return FinishPlan{std::move(steps), first.has_value()};
}

Task<Result<Listing<OutboxEntry>>> list_outbox(LiveStore& store, std::string_view channel,
                                               ListQuery query) {
  const std::optional<std::int64_t> after = parse_number<std::int64_t>(query.after);
  if (!after && !query.after.empty()) {
    co_return unreadable_cursor(query.after);
  }

  const Version stored_start = LEVEE_CO_TRY(co_await read_outbox_start(store, channel));
  const Version start = std::max(stored_start, after ? successor(Version{*after}) : kBeforeAll);
  const SideSlice slice = LEVEE_CO_TRY(co_await store.read_side(
      {.list = outbox_list(channel), .from = encode_id(start), .limit = query.limit}));

  Listing<OutboxEntry> listing;
  for (const SideRecord& record : slice.records) {
    if (std::optional<OutboxEntry> entry = decode_outbox_entry(record.key.key, *record.value)) {
      listing.items.push_back(std::move(*entry));
    } else {
      spdlog::error("{}, so its jobs can't be enqueued",
                    damaged_record(record.key).error().message);
    }
  }

  if (slice.stopped_at) {
    const std::optional<Version> last = decode_id(*slice.stopped_at);
    if (!last) {
      co_return damaged_record({outbox_list(channel), *slice.stopped_at});
    }
    listing.cursor = std::to_string(number(*last));
  }
  co_return listing;
}

}  // namespace levee::messages
