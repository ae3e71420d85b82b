#include "messages/channel.h"

#include <algorithm>
#include <numeric>

#include "base/offload.h"
#include "base/text.h"
#include "messages/chat/outbox_records.h"
#include "messages/chat/recovery.h"
#include "messages/chat/summary_planner.h"
#include "messages/redo.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

// What a change costs beside its text, as a number of bytes.
constexpr std::size_t kBytesPerWrite = 256;

// Each mention is a side record too.
std::size_t cost_of_message(const Message& message) {
  return message.size_bytes() + kBytesPerWrite * message.mentions.size();
}

std::size_t cost_of(const Write& write) {
  if (const auto* send = std::get_if<Send>(&write)) {
    return cost_of_message(send->message) + send->jobs.size();
  }
  if (const auto* edit = std::get_if<Edit>(&write)) {
    return kBytesPerWrite + (edit->content ? edit->content->size() : 0) +
           (edit->metadata ? edit->metadata->size() : 0) + edit->jobs.size();
  }
  if (const auto* deletion = std::get_if<Delete>(&write)) {
    return kBytesPerWrite * deletion->ids.size() + deletion->jobs.size();
  }
  if (const auto* reaction = std::get_if<React>(&write)) {
    return kBytesPerWrite + reaction->emoji.size() + reaction->user.size();
  }
  if (const auto* member = std::get_if<SetMember>(&write)) {
    return 2 * (kBytesPerWrite + member->user.size());
  }
  if (const auto* change = std::get_if<SetMetadata>(&write)) {
    return kBytesPerWrite + change->metadata.size();
  }
  if (const auto* replies = std::get_if<CountReplies>(&write)) {
    return kBytesPerWrite * (1 + replies->ids.size());
  }

  std::size_t bytes = kBytesPerWrite;
  if (const auto* settled = std::get_if<SettleJobs>(&write)) {
    for (const OutboxEntry& entry : settled->entries) {
      bytes += kBytesPerWrite + entry.jobs.size();
    }
  }
  return bytes;
}

// Whether the writes change what a page, a feed or a tail gives.
bool changes_messages(const ChannelWrites& writes) {
  return !writes.rows.empty() || !writes.changes.empty() || writes.purge_before ||
         std::ranges::any_of(writes.side, [](const SideRecord& record) {
           return record.key.list.space == Space::kSummaries ||
                  record.key.list.space == Space::kReplies;
         });
}

// Absent if the writes add nothing to the feed.
std::optional<Version> last_in_feed(const ChannelWrites& writes) {
  Version last = kBeforeAll;
  for (const Row& row : writes.rows) {
    last = std::max(last, row.message.version);
  }
  for (const ChangeRecord& change : writes.changes) {
    last = std::max(last, change.version);
  }
  return last == kBeforeAll ? std::nullopt : std::optional(last);
}

// The indexes of the imports that each turn takes, oldest first. The imports of one millisecond are
// matched against each other, so they stay together, and in their order.
std::vector<std::vector<std::size_t>> split_into_turns(std::span<const Import> imports) {
  const auto time_at = [&](std::size_t index) { return time_of(imports[index].message.id); };
  std::vector<std::size_t> order(imports.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return std::pair(time_at(index), index); });

  std::vector<std::vector<std::size_t>> turns;
  std::size_t bytes = 0;
  for (const std::size_t index : order) {
    if (turns.empty() ||
        (bytes >= Channel::kTurnBytes && time_at(index) != time_at(turns.back().back()))) {
      turns.emplace_back();
      bytes = 0;
    }
    turns.back().push_back(index);
    bytes += cost_of_message(imports[index].message);
  }
  return turns;
}

Failure not_attempted() {
  return fail(Code::kUnavailable, "an earlier item has failed");
}

}  // namespace

Task<Result<std::vector<WriteResult>>> Channel::write(std::vector<Write> writes) {
  if (Semaphore::Permit turn = writes.size() == 1 ? turn_.try_acquire() : nullptr) {
    return write_at_once(std::move(turn), std::move(writes));
  }
  return write_in_groups(std::move(writes));
}

// A single write to an idle channel has nothing to share its turn with, so it needs no group.
Task<Result<std::vector<WriteResult>>> Channel::write_at_once(Semaphore::Permit /*turn*/,
                                                              std::vector<Write> writes) {
  ++waiting_writes_;
  Result<std::vector<WriteResult>> results = co_await commit(writes);
  --waiting_writes_;

  end_turn(!results);
  co_return results;
}

Task<Result<std::vector<WriteResult>>> Channel::write_in_groups(std::vector<Write> writes) {
  if (waiting_writes_ + writes.size() > kMaxWaitingWrites) {
    co_return overloaded("writes");
  }
  waiting_writes_ += writes.size();

  std::vector<WriteResult> results;
  results.reserve(writes.size());
  Result<> written;
  std::size_t end = 0;
  while (written && end < writes.size()) {
    const std::size_t begin = end;
    std::size_t bytes = 0;
    while (end < writes.size() && bytes < kTurnBytes) {
      bytes += cost_of(writes[end++]);
    }
    written = co_await write_in_group({&writes[begin], end - begin}, bytes, results);
  }
  waiting_writes_ -= writes.size();

  if (!written && results.empty()) {
    co_return Failure(written.error());
  }
  if (!written) {
    results.resize(end, Failure(written.error()));
    results.resize(writes.size(), not_attempted());
  }
  co_return results;
}

// Its group is never `next_group_`, so no other write joins it.
Task<Result<>> Channel::write_alone(SoleWrite write) {
  WriteGroup group;
  group.writes.emplace_back(std::move(write));
  co_await commit_group(group);

  const std::vector<WriteResult> results = LEVEE_CO_TRY(std::move(*group.results));
  LEVEE_CO_TRY(results.front());
  co_return Result<>();
}

// Appends a result for each write to `results`, unless the whole turn fails.
Task<Result<>> Channel::write_in_group(std::span<Write> writes, std::size_t bytes,
                                       std::vector<WriteResult>& results) {
  const bool is_leader = next_group_ == nullptr || next_group_->bytes >= kTurnBytes;
  if (is_leader) {
    next_group_ = std::make_shared<WriteGroup>();
  }

  const std::shared_ptr<WriteGroup> group = next_group_;
  const std::size_t offset = group->writes.size();
  std::ranges::move(writes, std::back_inserter(group->writes));
  group->bytes += bytes;

  if (is_leader) {
    co_await commit_group(*group);
  } else {
    co_await group->done.wait();
  }

  if (!*group->results) {
    co_return Failure(group->results->error());
  }
  std::ranges::move(std::span(**group->results).subspan(offset, writes.size()),
                    std::back_inserter(results));
  co_return Result<>();
}

Task<> Channel::commit_group(WriteGroup& group) {
  const Semaphore::Permit turn = co_await turn_.acquire();
  if (next_group_.get() == &group) {
    next_group_ = nullptr;
  }

  group.results = co_await commit(group.writes);
  end_turn(!*group.results);
  group.done.notify_all();
}

Task<Result<std::vector<WriteResult>>> Channel::commit(std::span<Write> writes) {
  WritePermitPtr permit = LEVEE_CO_TRY(co_await context_.writer.begin(name_));
  VersionSource versions =
      versions_under(permit, LEVEE_CO_TRY(co_await context_.high_water_cache.floor_of(name_)));
  turn_floor_ = std::min(turn_floor_, versions.floor);
  const bool uses_side_records = std::ranges::any_of(writes, needs_recovery);
  if (uses_side_records) {
    LEVEE_CO_TRY(co_await recover_once(permit, versions));
  }

  // Even a removal that finds nothing to do counts: an earlier attempt may have landed late.
  may_have_changed_members_ |= std::ranges::any_of(writes, [](const Write& write) {
    return std::holds_alternative<SetMember>(write) || std::holds_alternative<SoleWrite>(write);
  });

  // Planning uses the writes up, and only the plan shows whether they fit one redo record.
  std::vector<Write> spare;
  if (permit && uses_side_records && writes.size() > 1) {
    spare.assign(writes.begin(), writes.end());
  }

  WritePlan plan = LEVEE_CO_TRY(co_await plan_writes(context_.store, name_, versions, writes));
  const std::optional<Version> horizon = last_in_feed(plan.writes);
  const Result<> applied = co_await apply(std::move(permit), std::move(plan.writes), versions);
  turn_horizon_ = applied ? horizon : std::nullopt;
  const bool is_too_large = !applied && applied.error().code == Code::kFailedPrecondition;
  if (is_too_large && !spare.empty()) {
    co_return co_await commit_in_halves(spare);
  }
  if (is_too_large) {
    co_return std::vector<WriteResult>(writes.size(), Failure(applied.error()));
  }
  if (!applied) {
    co_return Failure(applied.error());
  }

  if (!plan.outbox.empty() && context_.outbox_listener != nullptr) {
    context_.outbox_listener->on_entries(name_, std::move(plan.outbox));
  }
  co_return std::move(plan.results);
}

// So only a write that is too large by itself is refused, and not those that share its turn.
Task<Result<std::vector<WriteResult>>> Channel::commit_in_halves(std::span<Write> writes) {
  const std::size_t half = writes.size() / 2;
  std::vector<WriteResult> results = LEVEE_CO_TRY(co_await commit(writes.first(half)));

  Result<std::vector<WriteResult>> rest = co_await commit(writes.subspan(half));
  if (rest) {
    std::ranges::move(*rest, std::back_inserter(results));
  } else {
    results.resize(writes.size(), Failure(rest.error()));
  }
  co_return results;
}

Task<Result<std::vector<ImportResult>>> Channel::import(std::vector<Import> imports) {
  const auto turns = co_await offload(imports.size() * sizeof(std::size_t),
                                      [&] { return split_into_turns(imports); });
  if (turns.size() <= 1) {
    co_return co_await import_in_turn(imports);
  }

  std::vector<ImportResult> results(imports.size());
  std::optional<Error> failure;
  for (const std::vector<std::size_t>& indexes : turns) {
    std::vector<Import> part;
    part.reserve(indexes.size());
    for (const std::size_t index : indexes) {
      part.push_back(std::move(imports[index]));
    }

    Result<std::vector<ImportResult>> imported = not_attempted();
    if (!failure) {
      imported = co_await import_in_turn(part);
    }
    if (!imported && &indexes == &turns.front()) {
      co_return imported;
    }
    if (!imported) {
      failure = imported.error();
    }

    for (std::size_t position = 0; position < indexes.size(); ++position) {
      results[indexes[position]] = imported ? std::move((*imported)[position]) : Failure(*failure);
    }
    co_await yield();  // A turn that writes nothing may not have waited at all.
  }
  co_return results;
}

Task<Result<std::vector<ImportResult>>> Channel::import_in_turn(std::span<Import> imports) {
  const Semaphore::Permit turn = co_await turn_.acquire();
  Result<std::vector<ImportResult>> results = co_await commit_imports(imports);
  context_.high_water_cache.forget(name_);
  end_turn(!results);
  co_return results;
}

// An import that has no lists and adds no row doesn't ask for the high-water mark.
Task<Result<std::vector<ImportResult>>> Channel::commit_imports(std::span<Import> imports) {
  WritePermitPtr permit = LEVEE_CO_TRY(co_await context_.writer.begin(name_));
  const bool has_lists = std::ranges::any_of(imports, is_in_lists, &Import::message) &&
                         std::ranges::none_of(imports, &Import::dry_run);

  VersionSource versions = versions_under(permit, kBeforeAll);
  if (has_lists) {
    versions.raise_floor(LEVEE_CO_TRY(co_await context_.high_water_cache.floor_of(name_)));
    LEVEE_CO_TRY(co_await recover_once(permit, versions));
  }

  ImportPlan plan =
      LEVEE_CO_TRY(co_await plan_import(context_.store, context_.clock.now(), name_, imports));
  if (has_lists) {
    LEVEE_CO_TRY(co_await plan_imported_lists(context_.store, versions, plan.writes));
  }
  if (!plan.writes.rows.empty()) {
    versions.raise_floor(LEVEE_CO_TRY(co_await context_.high_water_cache.floor_of(name_)));
    record_import(versions, plan.writes);
  }
  LEVEE_CO_TRY(co_await apply(std::move(permit), std::move(plan.writes), versions));
  co_return std::move(plan.results);
}

// Each entry that was settled since the last call has left a marker. They are passed between two
// turns, so that the channel's writes don't wait for that.
Task<Result<bool>> Channel::finish() {
  Result<Version> sealed;
  {
    const Semaphore::Permit turn = co_await turn_.acquire();
    sealed = co_await seal_outbox();
    end_turn(!sealed);
  }
  const Version horizon = LEVEE_CO_TRY(std::move(sealed));
  const Version settled_below =
      LEVEE_CO_TRY(co_await skip_settled_entries(context_.store, name_, horizon));

  const Semaphore::Permit turn = co_await turn_.acquire();
  Result<bool> has_entries = co_await commit_finish(settled_below);
  end_turn(!has_entries);
  co_return has_entries;
}

// Gives a version below which no outbox entry can appear any more. The marker keeps an earlier
// owner's redo record from landing late.
Task<Result<Version>> Channel::seal_outbox() {
  WritePermitPtr permit = LEVEE_CO_TRY(co_await context_.writer.begin(name_));
  VersionSource versions =
      versions_under(permit, LEVEE_CO_TRY(co_await context_.high_water_cache.floor_of(name_)));
  LEVEE_CO_TRY(co_await recover(permit, versions));

  const Version version = versions.next();
  ChannelWrites marker{.channel = name_, .side = {{redo_key(name_), version}}};
  LEVEE_CO_TRY(co_await context_.writer.apply(std::move(permit), std::move(marker)));
  co_return version;
}

Task<Result<bool>> Channel::commit_finish(Version settled_below) {
  WritePermitPtr permit = LEVEE_CO_TRY(co_await context_.writer.begin(name_));
  VersionSource versions =
      versions_under(permit, LEVEE_CO_TRY(co_await context_.high_water_cache.floor_of(name_)));
  LEVEE_CO_TRY(co_await recover(permit, versions));

  FinishPlan plan =
      LEVEE_CO_TRY(co_await plan_finish(context_.store, name_, versions, settled_below));
  LEVEE_CO_TRY(co_await context_.writer.apply_in_steps(std::move(permit), std::move(plan.steps)));
  co_return plan.has_entries;
}

Task<Result<>> Channel::resolve_in_doubt_write() {
  const Semaphore::Permit turn = co_await turn_.acquire();
  LEVEE_CO_TRY(co_await context_.writer.begin(name_));
  has_changed_messages_ = true;
  may_have_changed_members_ = true;
  end_turn(false);
  co_return Result<>();
}

VersionSource Channel::versions_under(const WritePermitPtr& permit, Version floor) const {
  return {context_.sequence, permit ? permit->node_id : context_.node_id, floor};
}

Task<Result<>> Channel::recover_once(const WritePermitPtr& permit, VersionSource& versions) {
  const std::optional<std::int64_t> term = permit ? std::optional(permit->term) : std::nullopt;
  if (!recovery_ || recovery_->term != term) {
    LEVEE_CO_TRY(co_await recover(permit, versions));
    recovery_ = Recovery{term, versions.floor};
  }
  versions.raise_floor(recovery_->floor);
  co_return Result<>();
}

Task<Result<>> Channel::recover(const WritePermitPtr& permit, VersionSource& versions) {
  if (LEVEE_CO_TRY(co_await complete_half_made_write(context_.store, context_.writer, permit, name_,
                                                     versions))) {
    has_changed_messages_ = true;
    may_have_changed_members_ = true;
    context_.high_water_cache.forget(name_);
  }
  co_return Result<>();
}

Task<Result<>> Channel::apply(WritePermitPtr permit, ChannelWrites writes,
                              VersionSource& versions) {
  has_changed_messages_ = has_changed_messages_ || changes_messages(writes);
  if (permit && needs_redo(writes)) {
    return apply_with_redo(std::move(permit), std::move(writes), versions.next());
  }
  return context_.writer.apply(std::move(permit), std::move(writes));
}

Task<Result<>> Channel::apply_with_redo(WritePermitPtr permit, ChannelWrites writes,
                                        Version version) {
  std::vector<ChannelWrites> steps = LEVEE_CO_TRY(steps_with_redo(std::move(writes), version));
  co_return co_await context_.writer.apply_in_steps(std::move(permit), std::move(steps));
}

// After a failure the write may have been stored all the same.
void Channel::end_turn(bool has_failed) {
  if (std::exchange(may_have_changed_members_, false) || has_failed) {
    context_.generations.advance_members(name_);
  }
  if (std::exchange(has_changed_messages_, false) || has_failed) {
    context_.generations.advance(name_);
    if (context_.observer != nullptr) {
      context_.observer->on_turn(name_, has_failed ? std::nullopt : turn_horizon_);
    }
  }
  turn_floor_ = kAfterAll;
  turn_horizon_.reset();
}

Task<Result<Semaphore::Permit>> Channel::begin_read() {
  if (read_slots_.waiting() >= kMaxWaitingReads) {
    co_return overloaded("different reads");
  }
  co_return co_await read_slots_.acquire();
}

Task<Result<Version>> Channel::horizon() {
  const Semaphore::Permit turn = co_await turn_.acquire();
  const WritePermitPtr permit = LEVEE_CO_TRY(co_await context_.writer.begin(name_));

  const Version high_water = LEVEE_CO_TRY(co_await context_.store.high_water(name_));
  LEVEE_CO_TRY(co_await context_.writer.confirm(permit, name_));
  co_return high_water;
}

Failure Channel::overloaded(std::string_view what) const {
  return fail(Code::kResourceExhausted, "channel {} has too many {} waiting", quote(name_), what);
}

}  // namespace levee::messages
