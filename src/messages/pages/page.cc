#include "messages/pages/page.h"

#include <algorithm>

#include "messages/chat/lists.h"
#include "messages/chat/summaries.h"

namespace levee::messages {
namespace {

using Anchor = PageQuery::Anchor;

// Every page is what lies on the two sides of a gap between IDs, from the gap outwards.
struct Side {
  MessageId start;  // The ID just across the gap, from where this side would be read again.
  RowSlice slice;
  std::size_t skipped = 0;  // That many of the slice's first rows are no part of it.

  std::span<Row> rows() { return std::span(slice.rows).subspan(skipped); }
  std::size_t size() const { return slice.rows.size() - skipped; }

  // Whether there may be more than was read. The other side then can't fill in for this one.
  bool is_open() const { return slice.stopped_at.has_value(); }

  // Drops all but the first `count`, and gives the cursor that continues from there.
  std::optional<MessageId> keep(std::size_t count) {
    if (size() <= count) {
      return slice.stopped_at;
    }
    slice.rows.resize(skipped + count);
    return count == 0 ? start : slice.rows.back().message.id;
  }
};

// Reads one row more than is wanted, which tells whether the page needs a cursor on this side.
Task<Result<Side>> read_from(LiveStore& store, std::string_view channel, const PageQuery& page,
                             Order order, MessageId start, std::size_t wanted) {
  RowQuery query{
      .order = order,
      .limit = wanted + 1,
      .max_bytes = page.anchor == Anchor::kAround ? kMaxReplyBytes / 2 : kMaxReplyBytes,
      .with_replies = page.with_replies,
  };
  if (order == Order::kNewestFirst) {
    query.newest = predecessor(start);
  } else {
    query.oldest = successor(start);
  }

  if (query.newest == kBeforeAll || query.oldest == kAfterAll) {
    co_return Side{start, {}};
  }
  if (page.thread) {
    co_return Side{start, LEVEE_CO_TRY(co_await read_replies(store, channel, *page.thread, query))};
  }
  if (wanted == 0) {
    co_return Side{start, LEVEE_CO_TRY(co_await store.read(channel, query))};
  }
  co_return Side{start, LEVEE_CO_TRY(co_await read_summarised(store, channel, query))};
}

// Moves the start of an older side down to `start`. If its first message has that ID, this removes
// the message and gives it as the newer side.
std::optional<Side> split_off(Side& older, MessageId start) {
  older.start = start;
  std::vector<Row>& rows = older.slice.rows;
  if (rows.empty() || rows.front().message.id != start) {
    return std::nullopt;
  }

  Side newer{predecessor(start), {.stopped_at = start}};
  newer.slice.rows.push_back(std::move(rows.front()));
  older.skipped = 1;
  return newer;
}

}  // namespace

Task<Result<Page>> read_page(LiveStore& store, std::string_view channel, PageQuery query) {
  const bool after = query.anchor == Anchor::kAfter;
  const bool around = query.anchor == Anchor::kAround;
  const MessageId above_gap = after ? successor(query.cursor.after()) : query.cursor.before();

  std::size_t older_count = after ? 0 : query.limit;
  std::size_t newer_count = after || around ? query.limit : 0;

  // Paging back needs only to know whether anything is newer, and its cursor is nearly always a
  // message's own ID. So the older side begins one ID early, which saves the second read.
  const bool overlaps = newer_count == 0 && above_gap != kAfterAll;
  Side older = LEVEE_CO_TRY(co_await read_from(store, channel, query, Order::kNewestFirst,
                                               overlaps ? successor(above_gap) : above_gap,
                                               older_count + (overlaps ? 1 : 0)));
  std::optional<Side> overlap = split_off(older, above_gap);
  Side newer = overlap ? std::move(*overlap)
                       : LEVEE_CO_TRY(co_await read_from(store, channel, query, Order::kOldestFirst,
                                                         predecessor(above_gap), newer_count));

  if (around) {
    const std::size_t older_half = query.limit / 2;
    const std::size_t newer_half = query.limit - older_half;
    older_count = query.limit - (newer.is_open() ? newer_half : std::min(newer.size(), newer_half));
    newer_count = query.limit - (older.is_open() ? older_half : std::min(older.size(), older_half));
  }

  Page page{.older = older.keep(older_count), .newer = newer.keep(newer_count)};
  page.messages.reserve(newer.size() + older.size());
  std::ranges::reverse(newer.rows());
  for (Side* side : {&newer, &older}) {
    for (Row& row : side->rows()) {
      page.messages.push_back(std::move(row.message));
    }
  }

  // The cursor of a side that gave no messages is at the gap. The ID of the message next to the gap
  // names the same position.
  if (!page.messages.empty() && page.older == older.start) {
    page.older = page.messages.back().id;
  }
  if (!page.messages.empty() && page.newer == newer.start) {
    page.newer = page.messages.front().id;
  }
  co_return page;
}

}  // namespace levee::messages
