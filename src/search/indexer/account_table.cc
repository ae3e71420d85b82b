#include "search/indexer/account_table.h"

namespace levee::search {
namespace {

template <class Inboxes>
Task<> set_or_erase(Inboxes& inboxes, const std::string& account, std::shared_ptr<Inbox> inbox) {
  if (inbox) {
    inboxes[account] = std::move(inbox);
  } else {
    inboxes.erase(account);
  }
  co_return;
}

}  // namespace

AccountTable::AccountTable(IndexerContext& context, IndexWriter& writer)
    : context_(context),
      writer_(writer),
      budget_(context.options.buffer_bytes),
      inboxes_by_loop_(context.loops.size()) {}

Inbox* AccountTable::local_inbox(std::string_view account) const {
  const Inboxes& inboxes = inboxes_by_loop_[Loop::current().index()];
  const auto found = inboxes.find(absl::string_view(account.data(), account.size()));
  return found == inboxes.end() ? nullptr : found->second.get();
}

void AccountTable::on_stored(const messages::ChannelWrites& writes) {
  if (Inbox* inbox = local_inbox(account_of(writes.channel))) {
    inbox->add(writes);
  }
}

void AccountTable::on_doubt(const messages::ChannelWrites& writes) {
  if (Inbox* inbox = local_inbox(account_of(writes.channel))) {
    inbox->add_doubt(writes);
  }
}

std::optional<IndexId> AccountTable::coverage(std::string_view account) const {
  const Inbox* inbox = local_inbox(account);
  return inbox == nullptr ? std::nullopt : inbox->coverage();
}

AccountTable::AccountPtr AccountTable::find(std::string_view account) const {
  const auto found = accounts_.find(account);
  return found == accounts_.end() ? nullptr : found->second;
}

std::vector<AccountTable::AccountPtr> AccountTable::all() const {
  std::vector<AccountPtr> indexers;
  indexers.reserve(accounts_.size());
  for (const auto& [account, indexer] : accounts_) {
    indexers.push_back(indexer);
  }
  return indexers;
}

Task<AccountTable::AccountPtr> AccountTable::add(std::string account) {
  const Semaphore::Permit turn = co_await changing_.acquire();
  if (AccountPtr known = find(account)) {
    co_return known;
  }

  AccountPtr indexer = AccountIndexer::create({context_, writer_, budget_, step_slots_}, account);
  co_await set_inbox_everywhere(account, indexer->inbox());
  accounts_[account] = indexer;
  indexer->verify();
  co_return indexer;
}

Task<bool> AccountTable::remove(std::string account) {
  const Semaphore::Permit turn = co_await changing_.acquire();
  const AccountPtr indexer = find(account);
  if (!indexer) {
    co_return false;
  }

  accounts_.erase(account);
  co_await set_inbox_everywhere(account, nullptr);
  co_await indexer->retire();
  co_return true;
}

Task<> AccountTable::set_inbox_everywhere(const std::string& account,
                                          std::shared_ptr<Inbox> inbox) {
  for (std::size_t index = 0; index < inboxes_by_loop_.size(); ++index) {
    co_await run_on(context_.loops.at(index),
                    set_or_erase(inboxes_by_loop_[index], account, inbox));
  }
}

}  // namespace levee::search
