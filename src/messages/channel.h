#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/signal.h"
#include "messages/fenced_writer.h"
#include "messages/generation_cache.h"
#include "messages/high_water_cache.h"
#include "messages/import/import.h"
#include "messages/write.h"

namespace levee::messages {

// One channel's traffic to the store, on the loop that owns it. It exists only while it is in use.
//
// Writes take turns: a turn is exclusive use of the channel, from drawing IDs until the store has
// answered. So IDs become visible in order. Writes that arrive during a turn share the next one
// (group commit), up to a size that keeps a turn short. Reads have a few slots. So a flood of
// requests waits only behind itself, and past a limit only that channel's requests are refused.
class Channel {
 public:
  static constexpr std::size_t kConcurrentReads = 4;
  static constexpr std::size_t kMaxWaitingReads = 2048;
  static constexpr std::size_t kMaxWaitingWrites = 20'000;

  // About how much one turn writes. Other tenants wait for a turn's write, so a larger batch takes
  // several turns.
  static constexpr std::size_t kTurnBytes = 512 << 10;

  // What a loop's channels share.
  struct Context {
    FilteredStore& store;
    Clock& clock;
    Sequence& sequence;
    Generations& generations;
    HighWaterCache& high_water_cache;
    FencedWriter& writer;
    OutboxListener* const& outbox_listener;  // Null while there is none.
    ChangeObserver* const& observer;         // Likewise.
    int node_id;  // For a store that isn't shared. On one that is, each permit gives it.
  };

  Channel(Context context, std::string name) : context_(context), name_(std::move(name)) {}

  const std::string& name() const { return name_; }

  // If a later turn of a batch fails, its items and those after it get errors of their own. The
  // call may take the turn, so await the result at once.
  Task<Result<std::vector<WriteResult>>> write(std::vector<Write> writes);
  Task<Result<std::vector<ImportResult>>> import(std::vector<Import> imports);

  // The only way to make a SoleWrite.
  Task<Result<>> write_alone(SoleWrite write);

  // Tries to resolve the channel's in-doubt write, if it has one. Every other turn does that first
  // too.
  Task<Result<>> resolve_in_doubt_write();

  // See Service::finish.
  Task<Result<bool>> finish();

  // Hold the permit while reading the channel from the store.
  Task<Result<Semaphore::Permit>> begin_read();

  // A version up to which every write is visible, and below which nothing more will be written.
  Task<Result<Version>> horizon();

  // The versions of the turn under way are above this. It is kAfterAll between turns.
  Version turn_floor() const { return turn_floor_; }

 private:
  // The writes that share one turn. The first caller, the leader, commits them for all.
  struct WriteGroup {
    std::vector<Write> writes;
    std::size_t bytes = 0;
    std::optional<Result<std::vector<WriteResult>>> results;
    Signal done;
  };

  // While this node's term lasts, no other node can have left a half-made write. A store that
  // isn't shared has no terms, and has such a write only if a migration brought it.
  struct Recovery {
    std::optional<std::int64_t> term;
    Version floor{};
  };

  Task<Result<std::vector<WriteResult>>> write_at_once(Semaphore::Permit turn,
                                                       std::vector<Write> writes);
  Task<Result<std::vector<WriteResult>>> write_in_groups(std::vector<Write> writes);
  Task<Result<>> write_in_group(std::span<Write> writes, std::size_t bytes,
                                std::vector<WriteResult>& results);
  Task<> commit_group(WriteGroup& group);
  Task<Result<std::vector<WriteResult>>> commit(std::span<Write> writes);
  Task<Result<std::vector<WriteResult>>> commit_in_halves(std::span<Write> writes);
  Task<Result<std::vector<ImportResult>>> import_in_turn(std::span<Import> imports);
  Task<Result<std::vector<ImportResult>>> commit_imports(std::span<Import> imports);
  Task<Result<Version>> seal_outbox();
  Task<Result<bool>> commit_finish(Version settled_below);

  VersionSource versions_under(const WritePermitPtr& permit, Version floor) const;
  Task<Result<>> recover_once(const WritePermitPtr& permit, VersionSource& versions);
  Task<Result<>> recover(const WritePermitPtr& permit, VersionSource& versions);
  Task<Result<>> apply(WritePermitPtr permit, ChannelWrites writes, VersionSource& versions);
  Task<Result<>> apply_with_redo(WritePermitPtr permit, ChannelWrites writes, Version version);
  void end_turn(bool has_failed);
  Failure overloaded(std::string_view what) const;

  const Context context_;
  const std::string name_;

  Semaphore turn_{1};
  std::shared_ptr<WriteGroup> next_group_;  // The last of those that wait for a turn.
  std::size_t waiting_writes_ = 0;
  Semaphore read_slots_{kConcurrentReads};

  std::optional<Recovery> recovery_;
  bool has_changed_messages_ = false;  // In the current turn.
  bool may_have_changed_members_ = false;
  Version turn_floor_ = kAfterAll;
  std::optional<Version> turn_horizon_;  // The last version that it has put into the feed.
};

}  // namespace levee::messages
