#include "messages/service.h"

#include <absl/container/flat_hash_map.h>

#include "activity/tracker.h"
#include "base/bytes.h"
#include "base/coalescer.h"
#include "base/offload.h"
#include "messages/backfill/reply_backfill.h"
#include "messages/chat/lists.h"
#include "messages/chat/memberships.h"
#include "messages/chat/outbox_records.h"
#include "messages/chat/side_reads.h"
#include "messages/chat/summaries.h"
#include "messages/feed/late_write_finder.h"
#include "messages/member_cache.h"
#include "messages/pages/repeat_filter.h"
#include "messages/policy/erase_planner.h"
#include "messages/policy/policy_planner.h"
#include "messages/sidebar/sidebar.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

// A cursor that is caught up is brought within this of now, so that following a quiet channel never
// leads to a resync. Nothing is missed unless a server restarts with its clock this far behind.
constexpr auto kMaxCursorAge = std::chrono::days(1);

constexpr Duration kResolveEvery = std::chrono::milliseconds(500);

// It moves to a whole hour, so that the channel's readers keep equal cursors and share queries.
Version kept_recent(Version cursor, Time now) {
  return std::max(cursor, first_id_at(std::chrono::floor<std::chrono::hours>(now - kMaxCursorAge)));
}

FeedWindow window_of(const FeedQuery& query, Version after, Version horizon) {
  return {after, horizon, query.limit, query.with_updates, query.max_bytes, query.with_imports};
}

// Runs `read` in one of the channel's read slots.
template <class T>
Task<Result<T>> in_read_slot(Channel& channel, Task<Result<T>> read) {
  const Semaphore::Permit slot = LEVEE_CO_TRY(co_await channel.begin_read());
  co_return co_await std::move(read);
}

Task<WriteResult> only_result(Task<Result<std::vector<WriteResult>>> writing) {
  std::vector<WriteResult> results = LEVEE_CO_TRY(co_await std::move(writing));
  co_return std::move(results.front());
}

template <class PolicyWrite>
Task<Result<ChannelWrites>> plan_policy_write(PolicyPlanner planner, PolicyWrite& write) {
  LEVEE_CO_TRY(co_await planner.plan(write));
  co_return std::move(planner).finish();
}

// `listener` may be null.
Task<Result<Erased>> erase_in_turns(Channel& channel, LiveStore& unfiltered,
                                    OutboxListener* listener, Erase write) {
  const bool purges = write.purges;
  EraseProgress progress{.rest = std::move(write)};
  const SoleWrite turn{[&](VersionSource& versions) {
    return plan_erase(unfiltered, channel.name(), versions, progress, Channel::kTurnBytes);
  }};

  do {
    LEVEE_CO_TRY(co_await channel.write_alone(turn));
  } while (!progress.rest.ids.empty());

  if (purges && listener != nullptr) {
    listener->on_erased(channel.name(), progress.rest.cutoff);
  }
  co_return progress.erased;
}

}  // namespace

struct Service::LoopState {
  struct InUse {
    InUse(Channel::Context context, std::string name) : channel(context, std::move(name)) {}

    Channel channel;
    std::size_t users = 0;
  };

  LoopState(FilteredStore& store, ChannelOwnership* ownership, ChangeObserver* const& observer,
            WriteObserver* const& write_observer, Clock& clock, const Generations& generations,
            std::size_t cache_bytes)
      : high_water_cache(store, clock),
        writer(store, ownership, observer, write_observer),
        late_write_finder(store, ownership, clock),
        cache(cache_bytes),
        sidebars(store, generations, cache),
        members(store, ownership, generations, cache, clock),
        pages(clock),
        horizons(clock),
        feeds(clock) {}

  template <class Work>
  std::invoke_result_t<Work, Channel&> use(Channel::Context context, std::string_view name,
                                           Work work) {
    const std::string key(name);
    std::unique_ptr<InUse>& slot = channels[key];
    if (!slot) {
      slot = std::make_unique<InUse>(context, key);
    }

    InUse& in_use = *slot;
    ++in_use.users;
    auto result = co_await work(in_use.channel);
    if (--in_use.users == 0) {
      channels.erase(key);
    }
    co_return result;
  }

  absl::flat_hash_map<std::string, std::unique_ptr<InUse>> channels;
  HighWaterCache high_water_cache;
  FencedWriter writer;
  LateWriteFinder late_write_finder;
  GenerationCache cache;
  RepeatFilter missed_pages;
  SidebarReader sidebars;
  MemberCache members;
  Coalescer<Result<EncodedPage>> pages;
  Coalescer<Result<Version>> horizons;
  Coalescer<Result<Feed>> feeds;
};

Service::Service(LiveStore& store, Loops& loops, Clock& clock, Metrics& metrics,
                 ServiceOptions options)
    : store_(store, loops, clock),
      loops_(loops),
      clock_(clock),
      node_id_(options.node_id),
      read_spacing_(options.read_spacing),
      tracker_(options.tracker),
      ownership_(options.ownership),
      sequence_(clock),
      pages_queried_(
          metrics.counter("levee_store_reads_total", "Page reads that reached the engine.")) {
  const std::size_t cache_bytes = options.page_cache_bytes / loops.size();
  for (std::size_t index = 0; index < loops.size(); ++index) {
    states_.push_back(std::make_unique<LoopState>(
        store_, options.ownership, observer_, write_observer_, clock, generations_, cache_bytes));
  }

  if (options.ownership != nullptr) {
    for (std::size_t index = 0; index < loops.size(); ++index) {
      scope_.spawn(loops.at(index), keep_resolving());
    }
  }
}

Service::~Service() = default;

Service::LoopState& Service::local() {
  return *states_[Loop::current().index()];
}

void Service::track(std::string_view channel, const activity::ChannelTally& tally) {
  if (tracker_ != nullptr) {
    tracker_->local().channels.add(channel, tally);
  }
}

template <class Work>
std::invoke_result_t<Work, Channel&> Service::with_channel(std::string_view name, Work work) {
  Loop& owner = loops_.owner_of(name);
  LoopState& state = *states_[owner.index()];
  const Channel::Context context{
      store_,       clock_,           sequence_, generations_, state.high_water_cache,
      state.writer, outbox_listener_, observer_, node_id_};
  return run_on(owner, state.use(context, name, std::move(work)), Tenant::of_channel(name).id());
}

template <class T>
Task<Result<T>> Service::read_channel(std::string_view name, Task<Result<T>> read) {
  return with_channel(name, [read = std::move(read)](Channel& owned) mutable {
    return in_read_slot(owned, std::move(read));
  });
}

// Resolves the in-doubt writes of channels that nobody is using.
Task<> Service::keep_resolving() {
  const std::stop_token stop = scope_.token();
  const auto resolve = [](Channel& owned) { return owned.resolve_in_doubt_write(); };

  while (!stop.stop_requested()) {
    for (const std::string& channel : local().writer.in_doubt_channels()) {
      if (!stop.stop_requested()) {
        std::ignore = co_await with_channel(channel, resolve);  // It is tried again.
      }
    }
    local().late_write_finder.forget_idle();
    co_await clock_.sleep(kResolveEvery, stop);
  }
}

Task<Result<std::vector<WriteResult>>> Service::write(std::string_view channel,
                                                      std::vector<Write> writes) {
  return with_channel(channel, [this, writes = std::move(writes)](Channel& owned) mutable {
    track(owned.name(), {.writes = std::ssize(writes)});
    return owned.write(std::move(writes));
  });
}

Task<WriteResult> Service::write(std::string_view channel, Write write) {
  std::vector<Write> writes;
  writes.push_back(std::move(write));
  return only_result(this->write(channel, std::move(writes)));
}

Task<Result<std::vector<ImportResult>>> Service::import(std::string_view channel,
                                                        std::vector<Import> imports) {
  return with_channel(channel, [this, imports = std::move(imports)](Channel& owned) mutable {
    track(owned.name(), {.writes = std::ssize(imports)});
    return owned.import(std::move(imports));
  });
}

// Unlike `find`, a read tells whether the channel has any summaries.
Task<Result<Message>> Service::get(std::string_view channel, MessageId id) {
  RowSlice slice =
      LEVEE_CO_TRY(co_await read_with_summaries(channel, {.oldest = id, .newest = id}));
  if (slice.rows.empty()) {
    co_return no_such_message(channel, id);
  }
  co_return std::move(slice.rows.front().message);
}

Task<Result<std::vector<std::optional<Message>>>> Service::find(std::string_view channel,
                                                                std::span<const MessageId> ids) {
  std::vector<std::optional<Row>> rows = LEVEE_CO_TRY(co_await store_.find(channel, ids));

  std::vector<std::optional<Message>> messages(rows.size());
  std::vector<Message*> found;
  found.reserve(rows.size());
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (rows[index] && !rows[index]->deleted) {
      found.push_back(&messages[index].emplace(std::move(rows[index]->message)));
    }
  }

  LEVEE_CO_TRY(co_await add_summaries(store_, channel, std::move(found)));
  co_return messages;
}

Task<Result<RowSlice>> Service::read_with_summaries(std::string_view channel, RowQuery query) {
  return read_channel(channel, read_summarised(store_, channel, query));
}

Task<Result<RowSlice>> Service::read(std::string_view channel, RowQuery query) {
  return with_channel(channel, [=, this](Channel& owned) {
    return in_read_slot(owned, store_.read(channel, query));
  });
}

Task<Result<std::vector<std::string>>> Service::channels(std::string_view after,
                                                         std::size_t limit) {
  return store_.channels(after, limit);
}

Task<Result<std::vector<std::string>>> Service::account_channels(std::string_view account,
                                                                 std::string_view after,
                                                                 std::size_t limit) {
  return store_.account_channels(account, after, limit);
}

Task<Result<ChannelInfo>> Service::channel_info(std::string_view channel) {
  return read_channel(channel, read_channel_info(store_, channel));
}

Task<Result<Listing<Member>>> Service::members(std::string_view channel, ListQuery query) {
  return read_channel(channel, list_members(store_, channel, std::move(query)));
}

Task<Result<bool>> Service::is_member(std::string_view channel, std::string_view user) {
  co_return co_await local().members.is_member(channel, user);
}

Task<Result<Listing<std::string>>> Service::reactors(std::string_view channel, MessageId id,
                                                     std::string_view emoji, ListQuery query) {
  return read_channel(channel, list_reactors(store_, channel, id, emoji, std::move(query)));
}

Task<Result<std::vector<UserReaction>>> Service::reactions_of(std::string_view channel,
                                                              std::string_view user,
                                                              std::span<const MessageId> ids) {
  return read_channel(channel, find_user_reactions(store_, channel, user, ids));
}

Task<Result<Listing<Message>>> Service::pins(std::string_view channel, ListQuery query) {
  return read_channel(channel, list_pins(store_, channel, std::move(query)));
}

Task<Result<Listing<UserChannel>>> Service::user_channels(std::string_view user,
                                                          std::string_view account,
                                                          ListQuery query) {
  co_return co_await local().sidebars.read(user, account, std::move(query));
}

Task<Result<Listing<std::string>>> Service::unfinished_channels(ListQuery query) {
  return list_keys(store_, unfinished_list(), std::move(query));
}

Task<Result<bool>> Service::finish(std::string_view channel) {
  return with_channel(channel, [](Channel& owned) { return owned.finish(); });
}

Task<Result<Listing<OutboxEntry>>> Service::read_outbox(std::string_view channel, ListQuery query) {
  return read_channel(channel, list_outbox(store_, channel, std::move(query)));
}

Task<> Service::count_old_replies(OwnsChannel owns, std::stop_token stop) {
  ReplyBackfill backfill({
      .store = store_,
      .clock = clock_,
      .write = [this](std::string_view channel,
                      Write one) { return write(channel, std::move(one)); },
      .owns = std::move(owns),
      .stop = std::move(stop),
  });
  co_await run_on(Loop::current(), backfill.run(), Tenant::of_operation("count_old_replies").id());
}

Task<Result<PoliciesPtr>> Service::policies() {
  return store_.policies().get();
}

template <class PolicyWrite>
Task<Result<>> Service::write_policy(PolicyWrite& write) {
  const SoleWrite turn{[&](VersionSource& versions) {
    return plan_policy_write(PolicyPlanner(store_, clock_, versions), write);
  }};
  Result<> written = co_await with_channel(
      kPolicyChannel, [&turn](Channel& owned) { return owned.write_alone(turn); });

  store_.policies().invalidate();  // After a failure the write may have been stored all the same.
  co_return written;
}

Task<Result<>> Service::set_retention(SetRetention change) {
  LEVEE_CO_TRY(co_await write_policy(change));
  if (store_.is_shared()) {
    co_await clock_.sleep(kPolicyLease);
  }
  co_return Result<>();
}

Task<Result<>> Service::remove_retention(RemoveRetention removal) {
  co_return co_await write_policy(removal);
}

Task<Result<Version>> Service::begin_erasure(BeginErasure erasure) {
  LEVEE_CO_TRY(co_await write_policy(erasure));
  co_return *erasure.id;
}

Task<Result<>> Service::update_erasure(UpdateErasure update) {
  co_return co_await write_policy(update);
}

Task<Result<std::string>> Service::erasure_task(Version id) {
  return find_erasure_task(store_, id);
}

Task<Result<Listing<StoredTask>>> Service::erasure_tasks(ListQuery query) {
  return list_erasure_tasks(store_, std::move(query));
}

Task<Result<Erased>> Service::erase(std::string_view channel, Erase write) {
  return with_channel(channel, [this, write = std::move(write)](Channel& owned) mutable {
    return erase_in_turns(owned, store_.unfiltered(), outbox_listener_, std::move(write));
  });
}

Task<Result<RowSlice>> Service::read_stored(std::string_view channel, RowQuery query) {
  return with_channel(channel, [=, this](Channel& owned) {
    return in_read_slot(owned, store_.unfiltered().read(channel, query));
  });
}

Task<Result<EncodedPage>> Service::page(std::string_view channel, PageQuery query,
                                        PageEncoder encode) {
  constexpr std::size_t kKeyBytesAfterName = 48;

  ByteWriter key(channel.size() + kKeyBytesAfterName);
  key.name(channel).byte(std::to_underlying(query.anchor)).varint(query.limit);
  key.ascending(number(query.cursor.before())).ascending(number(query.cursor.after()));
  key.byte(query.with_replies ? 1 : 0).byte(query.thread ? 1 : 0);
  if (query.thread) {
    key.ascending(number(*query.thread));
  }
  key.varint(reinterpret_cast<std::uintptr_t>(encode));

  // Messages expire without a write, and so without a new generation.
  if (store_.may_have_rules()) {
    const MessageId expired_before = LEVEE_CO_TRY(co_await store_.expired_before(channel));
    if (expired_before != kBeforeAll) {
      key.ascending(number(expired_before));
    }
  }

  co_return co_await cached_page(channel, key.take(), query, encode);
}

// Looks in this loop's cache, and then in that of the loop that owns the channel. Only then does it
// query the store, once for all the readers that missed.
Task<Result<EncodedPage>> Service::cached_page(std::string_view channel, const std::string& key,
                                               PageQuery query, PageEncoder encode) {
  LoopState& state = local();
  const std::uint64_t generation = generations_.of(channel);
  if (EncodedPage page = state.cache.find<std::string>(key, generation)) {
    co_return page;
  }

  // Readers on another loop are coalesced there first, so that only one call crosses to the owning
  // loop.
  Loop& owner = loops_.owner_of(channel);
  const auto fetch = [&] {
    if (!owner.is_current()) {
      return run_on(owner, cached_page(channel, key, query, encode));
    }
    return with_channel(channel, [&](Channel& owned) {
      return in_read_slot(owned, query_page(owned, query, encode));
    });
  };

  const Duration pause = owner.is_current() ? spacing() : Duration(0);
  EncodedPage page = LEVEE_CO_TRY(co_await state.pages.get(key, pause, fetch));

  // Most pages of history are read once, and would only push the others out of the cache.
  const bool is_newest = query.anchor == PageQuery::Anchor::kNewest;
  if (!store_.is_shared() && (is_newest || state.missed_pages.add(key))) {
    state.cache.insert(key, generation, page, page->capacity());
  }
  co_return page;
}

Task<Result<EncodedPage>> Service::query_page(Channel& channel, PageQuery query,
                                              PageEncoder encode) {
  pages_queried_.Increment();
  track(channel.name(), {.store_reads = 1});
  const Page page = LEVEE_CO_TRY(co_await read_page(store_, channel.name(), query));

  std::size_t bytes = 0;
  for (const Message& message : page.messages) {
    bytes += message.size_bytes();
  }
  co_return std::make_shared<const std::string>(
      co_await offload(bytes, [&] { return encode(channel.name(), page); }));
}

Task<Result<Feed>> Service::changes(std::string_view channel, FeedQuery query,
                                    std::stop_token stop) {
  if (query.after && query.horizon) {
    const FeedWindow window = window_of(query, query.after->after(), *query.horizon);
    return read_channel(channel, read_feed(store_, channel, window));
  }
  return with_channel(channel, [this, query, stop = std::move(stop)](Channel& owned) {
    return follow(owned, query, stop);
  });
}

// A turn that begins after the mark is read draws its versions above it.
Task<Result<Version>> Service::settled() {
  Version settled = LEVEE_CO_TRY(co_await store_.high_water(""));
  for (std::size_t index = 0; index < loops_.size(); ++index) {
    settled = std::min(settled, co_await run_on(loops_.at(index), lowest_turn_floor()));
  }
  co_return kept_recent(settled, clock_.now());
}

Task<Version> Service::lowest_turn_floor() {
  Version lowest = kAfterAll;
  for (const auto& [name, in_use] : local().channels) {
    lowest = std::min(lowest, in_use->channel.turn_floor());
  }
  co_return lowest;
}

std::vector<InDoubtPeriod> Service::in_doubt_periods_at(Time cursor) const {
  return ownership_ == nullptr ? std::vector<InDoubtPeriod>()
                               : ownership_->in_doubt_periods_at(cursor);
}

Task<Result<>> Service::find_late_writes(std::string_view channel, Time cursor) {
  return with_channel(channel, [this, cursor](Channel& owned) {
    return local().late_write_finder.check(owned, last_id_at(cursor));
  });
}

Task<Result<std::vector<MemberState>>> Service::memberships(std::string_view user,
                                                            std::string_view account,
                                                            Version changed_after) {
  return read_member_states(store_, user, account, changed_after);
}

Task<Result<bool>> Service::has_membership(std::string_view user, std::string_view channel) {
  co_return LEVEE_CO_TRY(co_await find_value(store_, membership_key(user, channel))).has_value();
}

// Finding the horizon takes the channel's turn, so a crowd of followers shares one.
Task<Result<Version>> Service::horizon_of(Channel& channel) {
  return local().horizons.get(channel.name(), spacing(), [&channel] { return channel.horizon(); });
}

Task<Result<Feed>> Service::follow(Channel& channel, FeedQuery query, std::stop_token stop) {
  const Time start = clock_.now();
  if (!query.after) {
    const Version horizon = LEVEE_CO_TRY(co_await horizon_of(channel));
    co_return Feed{.cursor = kept_recent(horizon, start), .caught_up = true};
  }

  Version after = query.after->after();
  const bool resync = time_of(after) < start - kChangeRetention;
  while (true) {
    LEVEE_CO_TRY(co_await local().late_write_finder.check(channel, after));

    ByteWriter key;
    key.name(channel.name()).ascending(number(after)).varint(query.limit).varint(query.max_bytes);
    key.byte(query.with_updates ? 1 : 0).byte(query.with_imports ? 1 : 0);
    Feed feed = LEVEE_CO_TRY(co_await local().feeds.get(key.take(), spacing(), [&] {
      return in_read_slot(channel, query_feed(channel, after, query));
    }));
    feed.resync = resync;
    if (!feed.changes.empty() || !feed.imports.empty() || feed.caught_up || stop.stop_requested()) {
      co_return feed;
    }

    after = feed.cursor;
    co_await yield();  // There may be days of updates to pass over, all in the store's cache.
  }
}

Task<Result<Feed>> Service::query_feed(Channel& channel, Version after, const FeedQuery& query) {
  const Version horizon = LEVEE_CO_TRY(co_await horizon_of(channel));
  const FeedWindow window = window_of(query, after, horizon);
  Feed feed = LEVEE_CO_TRY(co_await read_feed(store_, channel.name(), window));

  if (feed.caught_up) {
    feed.cursor = kept_recent(feed.cursor, clock_.now());
  }
  co_return feed;
}

}  // namespace levee::messages
