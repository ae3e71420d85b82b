#include "search/candidates.h"

#include <algorithm>
#include <iterator>
#include <string_view>
#include <utility>

#include "base/run_bounded.h"

namespace levee::search {
namespace {

constexpr std::size_t kConcurrentAccounts = 8;
constexpr std::size_t kConcurrentChannelReads = 16;

// A hit, and where its message goes.
struct WantedMessage {
  std::string_view channel;
  messages::MessageId id{};
  std::optional<messages::Message>* destination = nullptr;
};

Task<Result<>> read_wanted(messages::Service& messages, std::span<const WantedMessage> wanted,
                           std::span<const messages::MessageId> ids) {
  auto found = LEVEE_CO_TRY(co_await messages.find(wanted.front().channel, ids));
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    *wanted[index].destination = std::move(found[index]);
  }
  co_return Result<>();
}

}  // namespace

Candidates::Candidates(Index& index, std::vector<IndexQuery> queries) : index_(index) {
  accounts_.reserve(queries.size());
  for (IndexQuery& query : queries) {
    accounts_.push_back({.query = std::move(query)});
  }
}

Task<Result<>> Candidates::cover(Coverage& coverage, messages::Service& messages) {
  std::vector<Task<Result<>>> tasks;
  tasks.reserve(accounts_.size());
  for (Account& account : accounts_) {
    tasks.push_back(cover_account(account, coverage, messages));
  }

  // All at once, since a first call mostly waits.
  LEVEE_CO_TRY(co_await run_bounded(std::move(tasks), accounts_.size()));
  std::erase_if(accounts_, [](const Account& account) { return !account.has_channels; });
  co_return Result<>();
}

Task<Result<>> Candidates::cover_account(Account& account, Coverage& coverage,
                                         messages::Service& messages) {
  const std::string_view name = account.query.account;
  account.covered_by = co_await coverage.cover(name);
  if (!account.covered_by) {
    account.has_channels = !LEVEE_CO_TRY(co_await messages.account_channels(name, "", 1)).empty();
  }
  co_return Result<>();
}

Task<Result<std::vector<Hit>>> Candidates::fetch(const std::optional<Hit>& after,
                                                 std::size_t limit) {
  std::vector<Hit> merged;
  std::vector<Task<Result<>>> tasks;
  tasks.reserve(accounts_.size());
  for (Account& account : accounts_) {
    account.query.after = after;
    account.query.limit = limit;
    tasks.push_back(merge_hits(account, merged));
  }

  LEVEE_CO_TRY(co_await run_bounded(std::move(tasks), kConcurrentAccounts));
  co_return merged;
}

Task<Result<>> Candidates::merge_hits(const Account& account, std::vector<Hit>& merged) {
  Hits found = LEVEE_CO_TRY(co_await index_.find(account.query));
  is_indexing_ |= account.covered_by != found.index;

  std::vector<Hit> earlier = std::exchange(merged, {});
  merged.resize(earlier.size() + found.hits.size());
  std::merge(std::move_iterator(earlier.begin()), std::move_iterator(earlier.end()),
             std::move_iterator(found.hits.begin()), std::move_iterator(found.hits.end()),
             merged.begin(), comes_before);
  merged.resize(std::min(merged.size(), account.query.limit));
  co_return Result<>();
}

Task<Result<std::vector<std::optional<messages::Message>>>> read_hits(messages::Service& messages,
                                                                      std::span<const Hit> hits) {
  std::vector<std::optional<messages::Message>> found(hits.size());
  std::vector<WantedMessage> wanted(hits.size());
  for (std::size_t index = 0; index < hits.size(); ++index) {
    wanted[index] = {hits[index].channel, hits[index].id, &found[index]};
  }
  std::ranges::sort(wanted, {}, &WantedMessage::channel);

  std::vector<messages::MessageId> ids(wanted.size());
  std::ranges::transform(wanted, ids.begin(), &WantedMessage::id);

  std::vector<Task<Result<>>> reads;
  reads.reserve(wanted.size());
  for (auto first = wanted.begin(); first != wanted.end();) {
    const auto last =
        std::ranges::upper_bound(first, wanted.end(), first->channel, {}, &WantedMessage::channel);
    reads.push_back(read_wanted(messages, {first, last},
                                std::span(ids).subspan(first - wanted.begin(), last - first)));
    first = last;
  }

  LEVEE_CO_TRY(co_await run_bounded(std::move(reads), kConcurrentChannelReads));
  co_return found;
}

}  // namespace levee::search
