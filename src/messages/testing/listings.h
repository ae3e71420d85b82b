#pragma once

#include <algorithm>
#include <iterator>

#include "base/testing/support.h"
#include "messages/chat/queries.h"

namespace levee::messages {

// Every item of a list. `list` takes a ListQuery, and returns a Result with a Listing.
template <class List>
auto all_items(std::size_t limit, List list) {
  ListQuery query{.limit = limit};
  decltype(must(list(query)).items) items;

  while (true) {
    auto part = must(list(query));
    EXPECT_LE(part.items.size(), limit);
    std::ranges::move(part.items, std::back_inserter(items));
    if (!part.cursor) {
      return items;
    }
    query.after = *part.cursor;
  }
}

}  // namespace levee::messages
