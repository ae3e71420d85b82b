#include "engines/cql/messages/channel_list.h"

#include <set>

#include "base/run_bounded.h"
#include "engines/cql/concurrent_reads.h"
#include "engines/cql/messages/channel_index.h"
#include "engines/cql/messages/range_reader.h"
#include "engines/cql/messages/side_reader.h"

namespace levee::cql {
namespace {

constexpr std::size_t kChannelChecksAtOnce = 16;

// More emptied channels are likely to follow emptied ones.
constexpr std::size_t kMinFurtherNames = 100;

constexpr std::string_view kSelectWatermarks = R"(
    SELECT DISTINCT channel_id, purged_before FROM $keyspace.channels WHERE channel_id IN ?)";

using ChannelNames = std::set<std::string, std::less<>>;

Task<Result<std::vector<std::string>>> purged_among(Session& session,
                                                    std::span<const std::string> names) {
  std::vector<BoundStatement> lookups;
  while (!names.empty()) {
    const std::span part = names.first(std::min(names.size(), kKeysPerLookup));
    names = names.subspan(part.size());

    Cells keys;
    for (const std::string& name : part) {
      keys.text(name);
    }
    lookups.push_back({kSelectWatermarks, Cells().list(part.size(), keys)});
  }
  const Rows rows =
      LEVEE_CO_TRY(co_await read_concurrently(session, std::move(lookups), kChannelChecksAtOnce));

  std::vector<std::string> purged;
  for (CellReader cells = rows.reader(); !cells.at_end();) {
    const std::string_view name = cells.text().value_or("");
    if (cells.id()) {
      purged.emplace_back(name);
    }
  }
  co_return purged;
}

Task<Result<bool>> has_row_or_marker(Session& session, Buckets buckets, std::string_view channel) {
  for (messages::RowQuery query{.with_markers = true};;) {
    const messages::RowSlice slice =
        LEVEE_CO_TRY(co_await read_range(session, buckets, channel, query));
    if (!slice.rows.empty() || !slice.stopped_at) {
      co_return !slice.rows.empty();
    }
    query.newest = predecessor(*slice.stopped_at);
  }
}

Task<Result<bool>> has_live_record(Session& session, messages::SideList list) {
  for (messages::SideQuery query{.list = std::move(list)};;) {
    const messages::SideSlice slice = LEVEE_CO_TRY(co_await read_side_range(session, query));
    if (!slice.records.empty() || !slice.stopped_at) {
      co_return !slice.records.empty();
    }
    query.from = messages::key_after(*slice.stopped_at);
  }
}

Task<Result<>> add_if_empty(Session& session, Buckets buckets, const std::string& channel,
                            ChannelNames& empty) {
  if (LEVEE_CO_TRY(co_await has_row_or_marker(session, buckets, channel))) {
    co_return Result<>();
  }
  for (const messages::Space space : {messages::Space::kChannel, messages::Space::kMembers}) {
    if (LEVEE_CO_TRY(co_await has_live_record(session, {space, channel, ""}))) {
      co_return Result<>();
    }
  }

  empty.insert(channel);
  co_return Result<>();
}

Task<Result<ChannelNames>> emptied_among(Session& session, Buckets buckets,
                                         std::span<const std::string> names) {
  const std::vector<std::string> purged = LEVEE_CO_TRY(co_await purged_among(session, names));

  ChannelNames empty;
  std::vector<Task<Result<>>> checks;
  checks.reserve(purged.size());
  for (const std::string& channel : purged) {
    checks.push_back(add_if_empty(session, buckets, channel, empty));
  }
  LEVEE_CO_TRY(co_await run_bounded(std::move(checks), kChannelChecksAtOnce));
  co_return empty;
}

}  // namespace

Task<Result<std::vector<std::string>>> list_channels_in_use(Session& session, Buckets buckets,
                                                            ChannelQuery query) {
  std::vector<std::string> listed;
  std::string after(query.after);

  for (std::size_t wanted = query.limit; listed.size() < query.limit;
       wanted = std::max(query.limit - listed.size(), kMinFurtherNames)) {
    Task<Result<std::vector<std::string>>> reading =
        query.account ? list_account_channels(session, *query.account, after, wanted)
                      : list_channels(session, after, wanted);
    const std::vector<std::string> names = LEVEE_CO_TRY(co_await std::move(reading));
    const ChannelNames emptied = LEVEE_CO_TRY(co_await emptied_among(session, buckets, names));

    for (const std::string& name : names) {
      if (listed.size() < query.limit && !emptied.contains(name)) {
        listed.push_back(name);
      }
    }
    if (names.size() < wanted) {
      break;
    }
    after = names.back();
  }
  co_return listed;
}

}  // namespace levee::cql
