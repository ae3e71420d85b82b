#include "messages/sidebar/sidebar.h"

#include <algorithm>

#include "base/run_bounded.h"
#include "base/text.h"
#include "messages/chat/memberships.h"
#include "messages/chat/side_reads.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

constexpr std::size_t kTailsReadAtOnce = 16;

// Work on cached tails never waits, so it lets other tenants run after this many channels.
constexpr std::size_t kChannelsBetweenYields = 256;

// Counts in the tail. Returns whether that has covered every message after the marker.
bool count_in_tail(const Tail& tail, std::string_view user, UserChannel& counted) {
  counted.unread = 0;
  counted.mentions = 0;
  for (const Tail::Entry& entry : tail.entries) {
    if (entry.id <= counted.read_id) {
      break;
    }
    if (entry.author_id != user) {
      ++counted.unread;
      counted.mentions += std::ranges::find(entry.mentions, user) != entry.mentions.end() ? 1 : 0;
    }
  }

  counted.unread = std::min(counted.unread, kMaxUnread);
  counted.mentions = std::min(counted.mentions, kMaxUnread);
  return tail.oldest <= successor(counted.read_id);
}

// The mentions of the user between the marker and the tail, up to `limit`.
Task<Result<int>> count_older_mentions(LiveStore& store, SideList list, MessageId read_id,
                                       MessageId tail_oldest, int limit) {
  const SideQuery query{
      .list = std::move(list),
      .from = encode_id(successor(read_id)),
      .to = encode_id(tail_oldest),
      .order = Order::kNewestFirst,
      .limit = static_cast<std::size_t>(limit),
  };
  const SideSlice slice = LEVEE_CO_TRY(co_await read_records(store, query));
  if (slice.records.empty()) {
    co_return 0;
  }

  const MessageId purged_before = LEVEE_CO_TRY(co_await store.purged_before(query.list.scope));
  co_return static_cast<int>(std::ranges::count_if(slice.records, [&](const SideRecord& record) {
    return *decode_id(record.key.key) >= purged_before;
  }));
}

}  // namespace

Task<Result<Listing<UserChannel>>> SidebarReader::read(std::string_view user,
                                                       std::string_view account, ListQuery query) {
  std::optional<SidebarPosition> after = SidebarPosition::parse(query.after);
  if (!after && !query.after.empty()) {
    co_return unreadable_cursor(query.after);
  }

  SidebarSelection selection(std::move(after), query.limit);
  auto memberships = LEVEE_CO_TRY(co_await read_memberships(store_, user, account));
  LEVEE_CO_TRY(co_await select(std::move(memberships), selection));

  Listing<UserChannel> listing{.cursor = selection.cursor()};
  listing.items.reserve(selection.lines().size());  // The tasks below refer to the items.
  std::vector<Task<Result<>>> further;
  for (const auto& [position, line] : selection.lines()) {
    listing.items.push_back({position.channel, line.tail->last_message, line.read_id});
    if (!count_in_tail(*line.tail, user, listing.items.back())) {
      further.push_back(count_further(user, line, listing.items.back()));
    }
    if (listing.items.size() % kChannelsBetweenYields == 0) {
      co_await yield();
    }
  }

  if (!further.empty()) {
    LEVEE_CO_TRY(co_await run_bounded(std::move(further), kTailsReadAtOnce));
  }
  co_return listing;
}

Task<Result<>> SidebarReader::select(std::vector<SideRecord> memberships,
                                     SidebarSelection& selection) {
  std::vector<Task<Result<>>> misses;
  std::size_t seen = 0;
  for (SideRecord& membership : memberships) {
    std::string& channel = membership.key.key;
    Line line{.read_id = *decode_id(*membership.value), .generation = generations_.of(channel)};
    line.tail = cache_.find<Tail>(channel, line.generation);

    if (line.tail) {
      selection.offer(std::move(channel), std::move(line));
    } else {
      misses.push_back(read_and_offer(std::move(channel), line.read_id, selection));
    }
    if (++seen % kChannelsBetweenYields == 0) {
      co_await yield();
    }
  }

  if (!misses.empty()) {
    LEVEE_CO_TRY(co_await run_bounded(std::move(misses), kTailsReadAtOnce));
  }
  co_return Result<>();
}

// A store may answer from its cache without waiting, so each read of a tail yields first.
Task<Result<>> SidebarReader::read_and_offer(std::string channel, MessageId read_id,
                                             SidebarSelection& selection) {
  Line line{.read_id = read_id, .generation = generations_.of(channel)};
  Tail tail;
  while (!tail.last_message && tail.can_grow()) {
    co_await yield();
    LEVEE_CO_TRY(co_await grow_tail(store_, channel, tail));
  }

  line.tail = std::make_shared<const Tail>(std::move(tail));
  remember(channel, line);
  selection.offer(std::move(channel), std::move(line));
  co_return Result<>();
}

// For a channel whose tail stops short of the marker.
Task<Result<>> SidebarReader::count_further(std::string_view user, Line line,
                                            UserChannel& counted) {
  bool is_covered = false;
  if (counted.unread < kMaxUnread && line.tail->can_grow()) {
    Tail tail = *line.tail;
    while (!is_covered && counted.unread < kMaxUnread && tail.can_grow()) {
      co_await yield();
      LEVEE_CO_TRY(co_await grow_tail(store_, counted.channel, tail));
      is_covered = count_in_tail(tail, user, counted);
    }
    line.tail = std::make_shared<const Tail>(std::move(tail));
    remember(counted.channel, line);
  }

  if (!is_covered && counted.mentions < kMaxUnread) {
    counted.mentions += LEVEE_CO_TRY(
        co_await count_older_mentions(store_, mention_list(counted.channel, user), counted.read_id,
                                      line.tail->oldest, kMaxUnread - counted.mentions));

    // Each of them is unread, even where the tail has reached its bound.
    counted.unread = std::max(counted.unread, counted.mentions);
  }
  co_return Result<>();
}

void SidebarReader::remember(std::string_view channel, const Line& line) {
  if (!store_.is_shared()) {
    cache_.insert(channel, line.generation, line.tail, line.tail->size_bytes());
  }
}

}  // namespace levee::messages
