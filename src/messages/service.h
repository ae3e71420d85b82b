#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/loop.h"
#include "base/metrics.h"
#include "base/scope.h"
#include "messages/channel.h"
#include "messages/chat/queries.h"
#include "messages/feed/feed.h"
#include "messages/pages/page.h"
#include "messages/policy/writes.h"

namespace levee::activity {
class Tracker;
struct ChannelTally;
}  // namespace levee::activity

namespace levee::messages {

struct ServiceOptions {
  int node_id = 0;

  // Needed wherever another process may write to the store. It then gives the node ID.
  ChannelOwnership* ownership = nullptr;

  // For all loops together, and for sidebars too. A shared store gets no cache.
  std::size_t page_cache_bytes = 64 << 20;

  // On a shared store, how far apart the queries for one contended page start.
  Duration read_spacing = std::chrono::milliseconds(3);

  // If set, it is told of each write, and of each page that is read from the store.
  activity::Tracker* tracker = nullptr;
};

// Turns a page into a reply. A plain function, so that its address can be part of a key.
using PageEncoder = std::string (*)(std::string_view channel, const Page& page);

struct FeedQuery {
  std::optional<Cursor> after;  // Absent means now.
  std::size_t limit = kDefaultFeedLimit;
  bool with_updates = false;
  std::size_t max_bytes = kMaxReplyBytes;

  // What a ChangeObserver was told. The read then ends there, and needs no turn of the channel.
  std::optional<Version> horizon;

  bool with_imports = false;  // See Feed::imports.
};

// Message history, with the promises of docs/architecture.md, on any store.
//
// Call it from any of the loops, with names and sizes already checked. Arguments must outlive the
// call. Stop the loops before it is destroyed, and destroy them after.
class Service {
 public:
  Service(LiveStore& store, Loops& loops, Clock& clock, Metrics& metrics, ServiceOptions options);
  ~Service();

  // With an `ownership`, call this before the loops stop. Blocks until background work has ended.
  void stop() { scope_.stop(); }

  // Carries out the writes in order, and gives a result for each.
  Task<Result<std::vector<WriteResult>>> write(std::string_view channel, std::vector<Write> writes);
  Task<WriteResult> write(std::string_view channel, Write write);

  Task<Result<std::vector<ImportResult>>> import(std::string_view channel,
                                                 std::vector<Import> imports);

  Task<Result<Message>> get(std::string_view channel, MessageId id);
  Task<Result<EncodedPage>> page(std::string_view channel, PageQuery query, PageEncoder encode);

  // One entry for each ID, in order: the message with its summary, or nothing if it is unknown,
  // deleted, purged or expired. It runs on the caller's loop, and any node of a ring can answer it.
  Task<Result<std::vector<std::optional<Message>>>> find(std::string_view channel,
                                                         std::span<const MessageId> ids);

  // An empty feed is caught up, unless the query has a horizon or there has been a stop.
  Task<Result<Feed>> changes(std::string_view channel, FeedQuery query, std::stop_token stop);

  // From now on the observer is told of writes. Call each at most once, before any write. The
  // observer must outlive every write.
  void observe_changes(ChangeObserver& observer) { observer_ = &observer; }
  void observe_writes(WriteObserver& observer) { write_observer_ = &observer; }

  // For a store that isn't shared: a recent version, up to which every write of every channel has
  // ended. No later write is at or below it, even after a restart.
  Task<Result<Version>> settled();

  // See LiveStore::high_water. Any node of a ring can answer it.
  Task<Result<Version>> high_water(std::string_view channel) { return store_.high_water(channel); }

  // See LateWriteFinder. `changes` does this by itself, for the time of its cursor.
  std::vector<InDoubtPeriod> in_doubt_periods_at(Time cursor) const;
  Task<Result<>> find_late_writes(std::string_view channel, Time cursor);

  // See `read_member_states`. Any node of a ring can answer these two, and they use no cache.
  Task<Result<std::vector<MemberState>>> memberships(std::string_view user,
                                                     std::string_view account,
                                                     Version changed_after);
  Task<Result<bool>> has_membership(std::string_view user, std::string_view channel);

  // A channel that was never written to has neither metadata nor a message.
  Task<Result<ChannelInfo>> channel_info(std::string_view channel);

  // Usually from memory, and never out of date.
  Task<Result<bool>> is_member(std::string_view channel, std::string_view user);

  // These two give users in the order of their bytes, from after `query.after`. `reactors` fails
  // with kNotFound if there is no such message.
  Task<Result<Listing<Member>>> members(std::string_view channel, ListQuery query);
  Task<Result<Listing<std::string>>> reactors(std::string_view channel, MessageId id,
                                              std::string_view emoji, ListQuery query);

  // In the order of `ids`, of which those that are no message's are left out.
  Task<Result<std::vector<UserReaction>>> reactions_of(std::string_view channel,
                                                       std::string_view user,
                                                       std::span<const MessageId> ids);

  // Last pinned first.
  Task<Result<Listing<Message>>> pins(std::string_view channel, ListQuery query);

  // The user's channels, of one account unless that is empty. The one with the newest last message
  // comes first, and those without any come last, by name. Any node of a ring can answer it. Fails
  // with kFailedPrecondition if there are more than kMaxUserChannels.
  Task<Result<Listing<UserChannel>>> user_channels(std::string_view user, std::string_view account,
                                                   ListQuery query);

  // From now on the listener is told of new outbox entries. Call it at most once, before any write.
  // The listener must outlive every write.
  void listen_to_outbox(OutboxListener& listener) { outbox_listener_ = &listener; }

  // The channels, of any owner, that may have a half-made write or an outbox entry.
  Task<Result<Listing<std::string>>> unfinished_channels(ListQuery query);

  // Takes a turn, in which it completes the channel's half-made write, if there is one. Returns
  // whether the outbox has entries. If it has none, the channel is no longer unfinished.
  Task<Result<bool>> finish(std::string_view channel);

  // The channel's unsettled entries, oldest first. The write of each is visible.
  Task<Result<Listing<OutboxEntry>>> read_outbox(std::string_view channel, ListQuery query);

  // Counts the replies that an upgraded store had before, in the channels that this node `owns`.
  // It retries after failures, and returns once the whole store is counted, or after a stop. On a
  // store that needs none of that it costs one read.
  Task<> count_old_replies(OwnsChannel owns, std::stop_token stop);

  // They hold every change that this node has made, and on a shared store those that others made
  // more than kPolicyLease ago. Fails with kUnavailable if they must be read, and can't be.
  Task<Result<PoliciesPtr>> policies();

  // These run in the turn of kPolicyChannel, so only its owner can call them. `set_retention`
  // returns once the rule holds on every node. `begin_erasure` gives the erasure's ID.
  Task<Result<>> set_retention(SetRetention change);
  Task<Result<>> remove_retention(RemoveRetention removal);
  Task<Result<Version>> begin_erasure(BeginErasure erasure);
  Task<Result<>> update_erasure(UpdateErasure update);

  // Any node can answer these. The list is newest first. An unknown ID is kNotFound.
  Task<Result<std::string>> erasure_task(Version id);
  Task<Result<Listing<StoredTask>>> erasure_tasks(ListQuery query);

  Task<Result<Erased>> erase(std::string_view channel, Erase write);

  // As `read`, but it also gives the rows that have expired and are not yet purged.
  Task<Result<RowSlice>> read_stored(std::string_view channel, RowQuery query);

  // Plain reads of the store, for export and for lists. Only `read_with_summaries` fills in those.
  Task<Result<RowSlice>> read_with_summaries(std::string_view channel, RowQuery query);
  Task<Result<RowSlice>> read(std::string_view channel, RowQuery query);
  Task<Result<std::vector<std::string>>> channels(std::string_view after, std::size_t limit);
  Task<Result<std::vector<std::string>>> account_channels(std::string_view account,
                                                          std::string_view after,
                                                          std::size_t limit);
  Task<Result<std::optional<std::chrono::hours>>> bucket_width() { return store_.bucket_width(); }

  // Empties the caches of pages and policies. Call it when the messages have moved to another
  // store, from any thread.
  void forget_pages() {
    generations_.advance_all();
    store_.policies().invalidate();
  }

 private:
  struct LoopState;

  // Runs `work`, which takes the Channel and returns a Task, on the loop that owns the channel,
  // and as the channel's tenant.
  template <class Work>
  std::invoke_result_t<Work, Channel&> with_channel(std::string_view name, Work work);

  // Runs `read` likewise, in one of the channel's read slots.
  template <class T>
  Task<Result<T>> read_channel(std::string_view name, Task<Result<T>> read);

  // Carries out one of the writes to kPolicyChannel.
  template <class PolicyWrite>
  Task<Result<>> write_policy(PolicyWrite& write);

  LoopState& local();
  Task<Version> lowest_turn_floor();
  Task<> keep_resolving();
  void track(std::string_view channel, const activity::ChannelTally& tally);
  Duration spacing() const { return store_.is_shared() ? read_spacing_ : Duration(0); }
  Task<Result<EncodedPage>> cached_page(std::string_view channel, const std::string& key,
                                        PageQuery query, PageEncoder encode);
  Task<Result<EncodedPage>> query_page(Channel& channel, PageQuery query, PageEncoder encode);
  Task<Result<Version>> horizon_of(Channel& channel);
  Task<Result<Feed>> follow(Channel& channel, FeedQuery query, std::stop_token stop);
  Task<Result<Feed>> query_feed(Channel& channel, Version after, const FeedQuery& query);

  FilteredStore store_;
  Loops& loops_;
  Clock& clock_;
  const int node_id_;
  const Duration read_spacing_;
  activity::Tracker* const tracker_;
  const ChannelOwnership* const ownership_;
  OutboxListener* outbox_listener_ = nullptr;
  ChangeObserver* observer_ = nullptr;
  WriteObserver* write_observer_ = nullptr;
  Sequence sequence_;
  Generations generations_;
  std::vector<std::unique_ptr<LoopState>> states_;
  Counter& pages_queried_;
  Scope scope_;
};

}  // namespace levee::messages
