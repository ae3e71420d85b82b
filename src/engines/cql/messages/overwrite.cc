#include "engines/cql/messages/overwrite.h"

#include "base/clock.h"
#include "engines/cql/messages/row_format.h"
#include "engines/cql/messages/writer.h"

namespace levee::cql {
namespace {

// A manual write is timestamped with the current time, which is above every earlier version. These
// rows must beat it, so they get the current time too. It is the end of a millisecond that has
// already passed, so that later versions beat them in turn.
Task<std::int64_t> timestamp_just_passed() {
  SystemClock clock;
  co_await clock.sleep(std::chrono::milliseconds(1));
  co_return timestamp_of(messages::first_id_at(clock.now())) - 1;
}

}  // namespace

Task<Result<>> overwrite_rows(Session& session, Buckets buckets, std::string_view channel,
                              std::span<const messages::Row> rows) {
  const std::int64_t now = co_await timestamp_just_passed();

  for (const messages::Row& row : rows) {
    const Bucket bucket = buckets.of(row.message.id);
    const std::int64_t timestamp = std::max(now, timestamp_of(row.message.version) + 1);

    Cells values;
    write_row(values.text(channel).integer(bucket), row);
    LEVEE_CO_TRY(co_await session.write(kInsertRow, values.bigint(timestamp)));

    if (!row.deleted) {
      LEVEE_CO_TRY(co_await session.write(
          "DELETE deletion FROM $keyspace.messages USING TIMESTAMP ? "
          "WHERE channel_id = ? AND bucket = ? AND message_id = ?",
          Cells().bigint(timestamp).text(channel).integer(bucket).id(row.message.id)));
    }
  }
  co_return Result<>();
}

Task<Result<>> overwrite_side_records(Session& session, Buckets buckets, ListingCache& listed,
                                      std::span<const messages::SideRecord> records) {
  const std::int64_t now = co_await timestamp_just_passed();
  co_return co_await apply_side_over(session, buckets, listed, records, now);
}

}  // namespace levee::cql
