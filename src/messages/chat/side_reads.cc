#include "messages/chat/side_reads.h"

#include <algorithm>

#include "base/text.h"
#include "messages/spaces.h"

namespace levee::messages {

Task<Result<SideSlice>> read_well_formed(LiveStore& store, SideQuery query) {
  SideSlice slice = LEVEE_CO_TRY(co_await store.read_side(std::move(query)));
  for (const SideRecord& record : slice.records) {
    if (!is_well_formed(record)) {
      co_return damaged_record(record.key);
    }
  }
  co_return slice;
}

Failure damaged_record(const SideKey& key) {
  return fail(Code::kUnavailable, "the side record {} of {} in space {} is damaged", quote(key.key),
              quote(key.list.scope), int{std::to_underlying(key.list.space)});
}

Failure unreadable_cursor(std::string_view cursor) {
  return invalid("cursor must be one that this list gave, got {}", quote(cursor));
}

Task<Result<std::vector<std::optional<SideRecord>>>> find_records(LiveStore& store,
                                                                  std::vector<SideKey> keys) {
  if (keys.empty()) {
    co_return std::vector<std::optional<SideRecord>>();
  }

  auto records = LEVEE_CO_TRY(co_await store.find_side(keys));
  for (const std::optional<SideRecord>& record : records) {
    if (record && !is_well_formed(*record)) {
      co_return damaged_record(record->key);
    }
  }
  co_return records;
}

Task<Result<std::optional<std::string>>> find_value(LiveStore& store, SideKey key) {
  auto records = LEVEE_CO_TRY(co_await find_records(store, {std::move(key)}));
  if (!records.front()) {
    co_return std::optional<std::string>();
  }
  co_return std::move(records.front()->value);
}

Task<Result<SideSlice>> read_records(LiveStore& store, SideQuery query) {
  SideSlice all;
  while (true) {
    SideSlice slice = LEVEE_CO_TRY(co_await read_well_formed(store, query));
    query.limit -= slice.records.size();
    for (SideRecord& record : slice.records) {
      query.max_bytes -= std::min(query.max_bytes, record.size_bytes());
      all.records.push_back(std::move(record));
    }

    if (!slice.stopped_at || query.limit == 0 || query.max_bytes == 0) {
      all.stopped_at = std::move(slice.stopped_at);
      co_return all;
    }
    continue_after(query, *slice.stopped_at);
  }
}

// It reads one record more than is wanted, which tells whether the list has ended.
Task<Result<Listing<std::string>>> list_keys(LiveStore& store, SideList list, ListQuery query) {
  if (!query.after.empty() && !check_name("cursor", query.after)) {
    co_return unreadable_cursor(query.after);
  }

  SideQuery range{.list = std::move(list), .limit = query.limit + 1};
  if (!query.after.empty()) {
    continue_after(range, query.after);
  }
  SideSlice slice = LEVEE_CO_TRY(co_await read_well_formed(store, std::move(range)));

  Listing<std::string> listing{.cursor = std::move(slice.stopped_at)};
  for (SideRecord& record : slice.records) {
    listing.items.push_back(std::move(record.key.key));
  }
  if (listing.items.size() > query.limit) {
    listing.items.pop_back();
    listing.cursor = listing.items.back();
  }
  co_return listing;
}

void continue_after(SideQuery& query, std::string_view stopped_at) {
  if (query.order == Order::kOldestFirst) {
    query.from = key_after(stopped_at);
  } else {
    query.to = stopped_at;
  }
}

}  // namespace levee::messages
