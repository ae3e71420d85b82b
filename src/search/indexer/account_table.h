#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "messages/observer.h"
#include "search/indexer/account_indexer.h"

namespace levee::search {

// The accounts that are indexed. Each loop has its own table of their inboxes, so that a write to
// any other account costs one lookup without a lock, and a search needs no other loop.
class AccountTable final : public messages::WriteObserver {
 public:
  using AccountPtr = std::shared_ptr<AccountIndexer>;

  AccountTable(IndexerContext& context, IndexWriter& writer);

  // Any loop may call these three. `coverage` gives nothing for an account that isn't indexed.
  void on_stored(const messages::ChannelWrites& writes) override;
  void on_doubt(const messages::ChannelWrites& writes) override;
  std::optional<IndexId> coverage(std::string_view account) const;

  bool empty() const { return accounts_.empty(); }
  AccountPtr find(std::string_view account) const;  // Null if it isn't indexed.
  std::vector<AccountPtr> all() const;

  // Indexes the account from now on, unless it already is.
  Task<AccountPtr> add(std::string account);

  // Returns whether it was indexed. Nothing of it is written to the index afterwards.
  Task<bool> remove(std::string account);

 private:
  using Inboxes = absl::flat_hash_map<std::string, std::shared_ptr<Inbox>>;

  // Bounds the memory and the share of the store that catching up takes.
  static constexpr std::size_t kConcurrentSteps = 2;

  Inbox* local_inbox(std::string_view account) const;
  Task<> set_inbox_everywhere(const std::string& account, std::shared_ptr<Inbox> inbox);

  IndexerContext& context_;
  IndexWriter& writer_;
  InboxBudget budget_;
  Semaphore step_slots_{kConcurrentSteps};

  Semaphore changing_{1};
  std::map<std::string, AccountPtr, std::less<>> accounts_;
  std::vector<Inboxes> inboxes_by_loop_;
};

}  // namespace levee::search
