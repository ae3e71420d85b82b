#include "engines/cql/messages/side_reader.h"

#include <map>
#include <set>

#include "engines/cql/concurrent_reads.h"
#include "engines/cql/messages/spread_reader.h"

namespace levee::cql {

using messages::SideKey;
using messages::SideRecord;
using messages::SideSlice;

namespace {

constexpr std::size_t kSideLookupsAtOnce = 16;
constexpr std::size_t kMaxSideRoundTrips = 32;

// Cassandra can't bound a page in bytes, and an outbox entry holds whole jobs.
constexpr std::size_t kOutboxRowsPerRoundTrip = 32;

// More markers are likely to follow markers, so a round trip asks for this many for each one seen.
constexpr std::size_t kRowsPerMarkerSeen = 4;

constexpr std::string_view kSelectSide = R"(
    SELECT scope, space, part, key, value FROM $keyspace.side
    WHERE scope = ? AND space = ? AND part IN ? AND key IN ? LIMIT ?)";

constexpr std::string_view kSelectTransientSide = R"(
    SELECT scope, space, part, key, value FROM $keyspace.transient_side
    WHERE scope = ? AND space = ? AND part IN ? AND key IN ? LIMIT ?)";

struct PartAndKey {
  std::string part;
  std::string_view key;

  auto operator<=>(const PartAndKey&) const = default;
};

using SpaceAndScope = std::pair<messages::Space, std::string_view>;

Cells& add_list(Cells& values, const std::set<std::string_view>& items) {
  Cells elements;
  for (const std::string_view item : items) {
    elements.text(item);
  }
  return values.list(items.size(), elements);
}

// A statement reads each of its keys in each of its partitions, so it may find more than is wanted.
void add_lookups(std::vector<BoundStatement>& statements, SpaceAndScope place,
                 const std::set<PartAndKey>& wanted) {
  const auto [space, scope] = place;

  for (auto next = wanted.begin(); next != wanted.end();) {
    std::set<std::string_view> parts;
    std::set<std::string_view> keys;
    for (std::size_t taken = 0; next != wanted.end() && taken < kKeysPerLookup; ++next, ++taken) {
      parts.insert(next->part);
      keys.insert(next->key);
    }

    Cells values = Cells().text(scope).integer(std::to_underlying(space));
    add_list(add_list(values, parts), keys).limit(parts.size() * keys.size());
    statements.push_back(
        {is_transient(space) ? kSelectTransientSide : kSelectSide, std::move(values)});
  }
}

// Performs one call of read_side_range.
class SideRangeReader {
 public:
  SideRangeReader(Session& session, const messages::SideQuery& query)
      : query_(query),
        reader_(session, SpreadList::of(query.list), {query.from, query.to, query.order}) {}

  Task<Result<SideSlice>> read() {
    while (!must_stop()) {
      const std::size_t records_before = slice_.records.size();
      LEVEE_CO_TRY(co_await read_records());

      if (is_outbox() && slice_.records.size() == records_before) {
        LEVEE_CO_TRY(co_await skip_transient_markers());
      }
    }

    if (reader_.is_exhausted()) {
      slice_.stopped_at.reset();
    }
    co_return std::move(slice_);
  }

 private:
  Task<Result<>> read_records() {
    ++round_trips_;
    const std::size_t wanted =
        std::max(query_.limit - slice_.records.size(), kRowsPerMarkerSeen * markers_);
    const std::vector<SpreadReader::Entry> entries = LEVEE_CO_TRY(
        co_await reader_.peek(is_outbox() ? std::min(wanted, kOutboxRowsPerRoundTrip) : wanted));

    for (auto entry = entries.begin(); entry != entries.end() && !is_full(); ++entry) {
      advance_past(entry->key);

      std::optional<SideRecord> record =
          messages::decode_side_value({query_.list, entry->key}, entry->cell);
      if (record && (record->value || query_.with_markers)) {
        bytes_ += record->size_bytes();
        slice_.records.push_back(std::move(*record));
      } else {
        ++markers_;
      }
    }
    co_return Result<>();
  }

  // Skips a run of markers without fetching the values that follow it. Only markers have a TTL.
  Task<Result<>> skip_transient_markers() {
    while (!must_stop()) {
      ++round_trips_;
      const std::vector<SpreadReader::Entry> entries =
          LEVEE_CO_TRY(co_await reader_.peek(SpreadReader::kMaxRows, "TTL(value)"));

      for (const auto& [key, ttl] : entries) {
        if (ttl.empty()) {
          co_return Result<>();
        }
        advance_past(key);
      }
    }
    co_return Result<>();
  }

  void advance_past(const std::string& key) {
    slice_.stopped_at = key;
    reader_.advance_past(key);
  }

  bool is_outbox() const { return query_.list.space == messages::Space::kOutbox; }
  bool is_full() const {
    return slice_.records.size() == query_.limit ||
           (!slice_.records.empty() && bytes_ >= query_.max_bytes);
  }
  bool must_stop() const {
    return reader_.is_exhausted() || is_full() || round_trips_ >= kMaxSideRoundTrips;
  }

  const messages::SideQuery& query_;
  SpreadReader reader_;

  SideSlice slice_;
  std::size_t bytes_ = 0;
  std::size_t markers_ = 0;
  std::size_t round_trips_ = 0;
};

}  // namespace

Task<Result<std::vector<std::optional<SideRecord>>>> find_side_records(
    Session& session, std::span<const SideKey> keys) {
  std::map<SpaceAndScope, std::set<PartAndKey>> wanted;
  for (const auto& [list, key] : keys) {
    wanted[{list.space, list.scope}].insert({SpreadList::of(list).part_of(key), key});
  }

  std::vector<BoundStatement> statements;
  for (const auto& [place, in_place] : wanted) {
    add_lookups(statements, place, in_place);
  }
  const Rows rows =
      LEVEE_CO_TRY(co_await read_concurrently(session, std::move(statements), kSideLookupsAtOnce));

  std::map<SideKey, SideRecord> found;
  for (CellReader cells = rows.reader(); !cells.at_end();) {
    const std::string_view scope = cells.text().value_or("");
    if (std::optional<SideRecord> record = read_side_record(scope, cells)) {
      SideKey key = record->key;
      found.emplace(std::move(key), std::move(*record));
    }
  }
  co_return in_order_of(keys, found);
}

Task<Result<SideSlice>> read_side_range(Session& session, messages::SideQuery query) {
  SideRangeReader reader(session, query);
  co_return co_await reader.read();
}

Task<Result<std::vector<std::string>>> list_account_channels(Session& session,
                                                             std::string_view account,
                                                             std::string_view after,
                                                             std::size_t limit) {
  SpreadReader reader(session, SpreadList::of_account(account),
                      {.from = messages::key_after(after)});

  std::vector<std::string> names;
  while (names.size() < limit && !reader.is_exhausted()) {
    std::vector<SpreadReader::Entry> entries =
        LEVEE_CO_TRY(co_await reader.peek(limit - names.size()));
    for (SpreadReader::Entry& entry : entries) {
      reader.advance_past(entry.key);
      names.push_back(std::move(entry.key));
    }
  }

  names.resize(std::min(names.size(), limit));
  co_return names;
}

}  // namespace levee::cql
