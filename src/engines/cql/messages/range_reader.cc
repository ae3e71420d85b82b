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

struct Select {
  std::string_view newest_first;
  std::string_view oldest_first;
};

constexpr Select kSelectRows = {
    R"(SELECT message_id, body, deletion FROM $keyspace.messages
       WHERE channel_id = ? AND bucket = ? AND message_id >= ? AND message_id <= ? LIMIT ?)",
    R"(SELECT message_id, body, deletion FROM $keyspace.messages
       WHERE channel_id = ? AND bucket = ? AND message_id >= ? AND message_id <= ?
       ORDER BY message_id ASC LIMIT ?)",
};

constexpr Select kSelectDeletions = {
    R"(SELECT message_id, deletion FROM $keyspace.messages
       WHERE channel_id = ? AND bucket = ? AND message_id >= ? AND message_id <= ? LIMIT ?)",
    R"(SELECT message_id, deletion FROM $keyspace.messages
       WHERE channel_id = ? AND bucket = ? AND message_id >= ? AND message_id <= ?
       ORDER BY message_id ASC LIMIT ?)",
};

// One read. The bounds of `left_` close in as it goes, so they always hold what is still unread.
class RangeReader {
 public:
  RangeReader(Session& session, Buckets buckets, std::string_view channel, RowQuery query)
      : session_(session), buckets_(buckets), channel_(channel), left_(query) {}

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
    BucketList list = LEVEE_CO_TRY(co_await list_buckets(
        session_, channel_,
        {buckets_.of(left_.oldest), buckets_.of(left_.newest), left_.order, kBucketsPerListing}));
    left_.oldest = std::max(left_.oldest, list.purged_before);

    // Purged buckets stay listed until they have been erased.
    const bool is_last_list = list.buckets.size() < kBucketsPerListing;
    std::erase_if(list.buckets, [&](Bucket bucket) { return bucket < buckets_.of(left_.oldest); });

    std::span<const Bucket> unread = list.buckets;
    while (!unread.empty() && !is_exhausted() && !must_stop()) {
      const std::span wave = unread.first(std::min(wave_size_, unread.size()));
      LEVEE_CO_TRY(co_await read_wave(wave));
      unread = unread.subspan(wave.size());
      wave_size_ = std::min(2 * wave_size_, kBucketsPerListing);
    }

    saw_last_bucket_ = is_last_list && !must_stop();
    co_return Result<>();
  }

  // Asks for the start of each bucket at once, and then takes the buckets in order.
  Task<Result<>> read_wave(std::span<const Bucket> wave) {
    ++round_trips_;
    const std::size_t rows_each = std::min(rows_wanted(), kRowsPerRoundTrip / wave.size());

    std::vector<Task<Result<Rows>>> queries;
    for (const Bucket bucket : wave) {
      queries.push_back(select(kSelectRows, bucket, rows_each));
    }
    std::vector<Result<Rows>> starts = co_await run_all(std::move(queries));

    for (std::size_t index = 0; index < wave.size(); ++index) {
      const Rows start = LEVEE_CO_TRY(std::move(starts[index]));

      // A cursor may leave a bucket only for a later one. The last may yet get more messages.
      slice_.stopped_at = passed_;
      if (!LEVEE_CO_TRY(co_await read_bucket(wave[index], take(start), rows_each))) {
        break;
      }
    }
    co_return Result<>();
  }

  struct Taken {
    std::size_t seen = 0;
    std::size_t kept = 0;
  };

  // Goes on from a page for which `asked` rows were asked. Says whether the bucket was finished.
  Task<Result<bool>> read_bucket(Bucket bucket, Taken page, std::size_t asked) {
    while (page.seen == asked && !is_exhausted() && !must_stop()) {
      if (page.kept == 0 && asked == kRowsPerRoundTrip) {
        LEVEE_CO_TRY(co_await skip_markers(bucket));
      }

      // After deleted rows more are likely, so ask for plenty.
      asked = page.kept < page.seen ? kRowsPerRoundTrip : rows_wanted();
      ++round_trips_;
      page = take(LEVEE_CO_TRY(co_await select(kSelectRows, bucket, asked)));
    }

    if (page.seen == asked || is_full()) {
      co_return false;
    }
    close_in(newest_first() ? buckets_.first_id(bucket) : buckets_.last_id(bucket));
    co_return true;
  }

  // Strides over a run of markers without fetching whatever follows it.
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
        pass(*id);
      }
    }
    co_return Result<>();
  }

  Taken take(const Rows& rows) {
    Taken taken;
    for (CellReader cells = rows.reader(); !cells.at_end() && !is_full(); ++taken.seen) {
      Row row = read_row(cells);
      pass(row.message.id);

      if (!row.deleted || left_.with_markers) {
        ++taken.kept;
        bytes_ += row.message.size_bytes();
        slice_.rows.push_back(std::move(row));
      }
    }
    return taken;
  }

  Task<Result<Rows>> select(const Select& statement, Bucket bucket, std::size_t limit) {
    return session_.read(
        newest_first() ? statement.newest_first : statement.oldest_first,
        Cells().text(channel_).integer(bucket).id(left_.oldest).id(left_.newest).limit(limit));
  }

  void pass(MessageId id) {
    slice_.stopped_at = id;
    close_in(id);
  }

  void close_in(MessageId id) {
    passed_ = id;
    if (newest_first()) {
      left_.newest = predecessor(id);
    } else {
      left_.oldest = successor(id);
    }
  }

  bool newest_first() const { return left_.order == messages::Order::kNewestFirst; }
  bool is_exhausted() const { return saw_last_bucket_ || left_.oldest > left_.newest; }
  bool is_full() const {
    return slice_.rows.size() == left_.limit || (!slice_.rows.empty() && bytes_ >= left_.max_bytes);
  }
  bool must_stop() const { return is_full() || round_trips_ >= kMaxRoundTrips; }

  std::size_t rows_wanted() const {
    return std::min(left_.limit - slice_.rows.size(), kRowsPerRoundTrip);
  }

  Session& session_;
  const Buckets buckets_;
  const std::string_view channel_;
  RowQuery left_;

  RowSlice slice_;
  std::optional<MessageId> passed_;
  std::size_t bytes_ = 0;
  std::size_t round_trips_ = 0;
  std::size_t wave_size_ = 1;
  bool saw_last_bucket_ = false;
};

}  // namespace

Task<Result<RowSlice>> read_range(Session& session, Buckets buckets, std::string_view channel,
                                  RowQuery query) {
  RangeReader reader(session, buckets, channel, query);
  co_return co_await reader.read();
}

}  // namespace levee::cql
