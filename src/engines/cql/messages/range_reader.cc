#include "engines/cql/messages/range_reader.h"

#include "base/loop.h"
#include "engines/cql/messages/channel_index.h"
#include "engines/cql/messages/row_format.h"

namespace levee::cql {

using messages::MessageId;
using messages::Row;
using messages::RowQuery;
using messages::RowSlice;

namespace {

constexpr std::size_t kMaxRoundTrips = 32;
constexpr std::size_t kBucketsPerListing = 16;

// Cassandra can't bound a page in bytes, and a message may hold 256 KiB. Markers are tiny.
constexpr std::size_t kRowsPerRoundTrip = 128;
constexpr std::size_t kMarkersPerRoundTrip = 2500;

struct OrderedSelect {
  std::string_view newest_first;
  std::string_view oldest_first;
};

constexpr OrderedSelect kSelectRows = {
    R"(SELECT message_id, body, deletion FROM $keyspace.messages
       WHERE channel_id = ? AND bucket = ? AND message_id >= ? AND message_id <= ? LIMIT ?)",
    R"(SELECT message_id, body, deletion FROM $keyspace.messages
       WHERE channel_id = ? AND bucket = ? AND message_id >= ? AND message_id <= ?
       ORDER BY message_id ASC LIMIT ?)",
};

constexpr OrderedSelect kSelectDeletions = {
    R"(SELECT message_id, deletion FROM $keyspace.messages
       WHERE channel_id = ? AND bucket = ? AND message_id >= ? AND message_id <= ? LIMIT ?)",
    R"(SELECT message_id, deletion FROM $keyspace.messages
       WHERE channel_id = ? AND bucket = ? AND message_id >= ? AND message_id <= ?
       ORDER BY message_id ASC LIMIT ?)",
};

// Performs one read. The bounds of `remaining_` narrow as it goes, so they always span what is
// still unread.
class RangeReader {
 public:
  RangeReader(Session& session, Buckets buckets, std::string_view channel, RowQuery query)
      : session_(session), buckets_(buckets), channel_(channel), remaining_(query) {}

  Task<Result<RowSlice>> read() {
    while (!is_exhausted() && !must_stop()) {
      LEVEE_CO_TRY(co_await read_next_buckets());
    }

    if (is_exhausted()) {
      slice_.stopped_at.reset();
    }
    co_return std::move(slice_);
  }

 private:
  Task<Result<>> read_next_buckets() {
    ++round_trips_;
    BucketList list = LEVEE_CO_TRY(
        co_await list_buckets(session_, channel_,
                              {buckets_.of(remaining_.oldest), buckets_.of(remaining_.newest),
                               remaining_.order, kBucketsPerListing}));
    remaining_.oldest = std::max(remaining_.oldest, list.purged_before);
    slice_.may_have_summaries |= list.has_summaries;

    // Purged buckets stay listed until they have been erased.
    const bool is_last_list = list.buckets.size() < kBucketsPerListing;
    std::erase_if(list.buckets,
                  [&](Bucket bucket) { return bucket < buckets_.of(remaining_.oldest); });

    std::span<const Bucket> unread = list.buckets;
    while (!unread.empty() && !is_exhausted() && !must_stop()) {
      const std::span group = unread.first(std::min(group_size_, unread.size()));
      LEVEE_CO_TRY(co_await read_bucket_group(group));
      unread = unread.subspan(group.size());
      group_size_ = std::min(2 * group_size_, kBucketsPerListing);
    }

    saw_last_bucket_ = is_last_list && !must_stop();
    co_return Result<>();
  }

  // Queries the first page of each bucket concurrently, and then reads the buckets in order.
  Task<Result<>> read_bucket_group(std::span<const Bucket> group) {
    ++round_trips_;
    const std::size_t rows_each = std::min(rows_wanted(), kRowsPerRoundTrip / group.size());

    std::vector<Task<Result<Rows>>> queries;
    for (const Bucket bucket : group) {
      queries.push_back(select(kSelectRows, bucket, rows_each));
    }
    std::vector<Result<Rows>> first_pages = co_await run_all(std::move(queries));

    for (std::size_t index = 0; index < group.size(); ++index) {
      const Rows first_page = LEVEE_CO_TRY(std::move(first_pages[index]));

      // The cursor moves past a bucket's end only when another bucket follows, because the last one
      // may still get more messages.
      slice_.stopped_at = last_passed_;
      if (!LEVEE_CO_TRY(co_await read_bucket(group[index], add_page(first_page), rows_each))) {
        break;
      }
    }
    co_return Result<>();
  }

  struct PageCounts {
    std::size_t seen = 0;
    std::size_t kept = 0;
    std::size_t skipped_markers = 0;
  };

  // Continues after a page whose query asked for `asked` rows. Returns whether it finished the
  // bucket.
  Task<Result<bool>> read_bucket(Bucket bucket, PageCounts page, std::size_t asked) {
    while (page.seen == asked && !is_exhausted() && !must_stop()) {
      if (page.skipped_markers == page.seen && asked == kRowsPerRoundTrip) {
        LEVEE_CO_TRY(co_await skip_markers(bucket));
      }

      // More unwanted rows are likely to follow unwanted ones, so ask for a full page.
      asked = page.kept < page.seen ? kRowsPerRoundTrip : rows_wanted();
      ++round_trips_;
      page = add_page(LEVEE_CO_TRY(co_await select(kSelectRows, bucket, asked)));
    }

    if (page.seen == asked || is_full()) {
      co_return false;
    }
    narrow_past(newest_first() ? buckets_.first_id(bucket) : buckets_.last_id(bucket));
    co_return true;
  }

  // Skips a run of deletion markers without fetching the bodies of the rows that follow it.
  Task<Result<>> skip_markers(Bucket bucket) {
    for (std::size_t skipped = kMarkersPerRoundTrip;
         skipped == kMarkersPerRoundTrip && !is_exhausted() && !must_stop();) {
      ++round_trips_;
      const Rows rows =
          LEVEE_CO_TRY(co_await select(kSelectDeletions, bucket, kMarkersPerRoundTrip));

      skipped = 0;
      for (CellReader cells = rows.reader(); !cells.at_end(); ++skipped) {
        const std::optional<MessageId> id = cells.id();
        if (!cells.tuple()) {
          break;
        }
        advance_past(*id);
      }
    }
    co_return Result<>();
  }

  PageCounts add_page(const Rows& rows) {
    PageCounts counts;
    for (CellReader cells = rows.reader(); !cells.at_end() && !is_full(); ++counts.seen) {
      Row row = read_row(cells);
      advance_past(row.message.id);

      if (row.deleted && !remaining_.with_markers) {
        ++counts.skipped_markers;
      } else if (!row.message.reply_to || remaining_.with_replies) {
        ++counts.kept;
        bytes_ += row.message.size_bytes();
        slice_.rows.push_back(std::move(row));
      }
    }
    return counts;
  }

  Task<Result<Rows>> select(const OrderedSelect& statement, Bucket bucket, std::size_t limit) {
    return session_.read(newest_first() ? statement.newest_first : statement.oldest_first,
                         Cells()
                             .text(channel_)
                             .integer(bucket)
                             .id(remaining_.oldest)
                             .id(remaining_.newest)
                             .limit(limit));
  }

  void advance_past(MessageId id) {
    slice_.stopped_at = id;
    narrow_past(id);
  }

  void narrow_past(MessageId id) {
    last_passed_ = id;
    if (newest_first()) {
      remaining_.newest = predecessor(id);
    } else {
      remaining_.oldest = successor(id);
    }
  }

  bool newest_first() const { return remaining_.order == messages::Order::kNewestFirst; }
  bool is_exhausted() const { return saw_last_bucket_ || remaining_.oldest > remaining_.newest; }
  bool is_full() const {
    return slice_.rows.size() == remaining_.limit ||
           (!slice_.rows.empty() && bytes_ >= remaining_.max_bytes);
  }
  bool must_stop() const { return is_full() || round_trips_ >= kMaxRoundTrips; }

  std::size_t rows_wanted() const {
    return std::min(remaining_.limit - slice_.rows.size(), kRowsPerRoundTrip);
  }

  Session& session_;
  const Buckets buckets_;
  const std::string_view channel_;
  RowQuery remaining_;

  RowSlice slice_{.may_have_summaries = false};
  std::optional<MessageId> last_passed_;
  std::size_t bytes_ = 0;
  std::size_t round_trips_ = 0;
  std::size_t group_size_ = 1;
  bool saw_last_bucket_ = false;
};

}  // namespace

Task<Result<RowSlice>> read_range(Session& session, Buckets buckets, std::string_view channel,
                                  RowQuery query) {
  RangeReader reader(session, buckets, channel, query);
  co_return co_await reader.read();
}

}  // namespace levee::cql
