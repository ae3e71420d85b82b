#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "messages/service.h"
#include "search/coverage.h"
#include "search/index.h"

namespace levee::search {

// The hits that an index proposes for one search, merged across accounts. It belongs to one loop.
class Candidates {
 public:
  // There is one query for each account. Their `after` and `limit` are set here.
  Candidates(Index& index, std::vector<IndexQuery> queries);

  // Has the accounts indexed, and drops those that have no channel. Call it once, before `fetch`:
  // only an index that was complete before a query has given a complete answer.
  Task<Result<>> cover(Coverage& coverage, messages::Service& messages);

  // The first `limit` hits after that one, in order. Fewer means that none is left.
  Task<Result<std::vector<Hit>>> fetch(const std::optional<Hit>& after, std::size_t limit);

  // Whether any hits so far came from an index that may lack older history.
  bool is_indexing() const { return is_indexing_; }

 private:
  struct Account {
    IndexQuery query;
    std::optional<IndexId> covered_by;
    bool has_channels = true;
  };

  static Task<Result<>> cover_account(Account& account, Coverage& coverage,
                                      messages::Service& messages);
  Task<Result<>> merge_hits(const Account& account, std::vector<Hit>& merged);

  Index& index_;
  std::vector<Account> accounts_;
  bool is_indexing_ = false;
};

// One entry for each hit, in order: its message as it now is, or nothing if that is gone. It makes
// one read for each channel, on the caller's loop.
Task<Result<std::vector<std::optional<messages::Message>>>> read_hits(messages::Service& messages,
                                                                      std::span<const Hit> hits);

}  // namespace levee::search
