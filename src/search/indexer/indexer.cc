#include "search/indexer/indexer.h"

#include <algorithm>
#include <atomic>

#include "search/indexer/upkeep.h"

namespace levee::search {

struct Indexer::Parts {
  Parts(messages::Service& messages, Index& index, Loops& loops, Clock& clock, Metrics& metrics,
        IndexerOptions options)
      : context(messages, index, loops, clock, metrics, std::move(options)) {}

  void verify_accounts() const { std::ranges::for_each(accounts.all(), &AccountIndexer::verify); }

  IndexerContext context;
  IndexWriter writer{context, [this] { verify_accounts(); }};
  AccountTable accounts{context, writer};
  Upkeep upkeep{context, writer, accounts};

  // Calls of `verify_all` that haven't reached the home loop yet. No account is covered meanwhile.
  std::atomic<int> posted_verifications = 0;
};

Indexer::Indexer(messages::Service& messages, Index& index, Loops& loops, Clock& clock,
                 Metrics& metrics, IndexerOptions options)
    : parts_(std::make_unique<Parts>(messages, index, loops, clock, metrics, std::move(options))) {
  messages.observe_writes(parts_->accounts);
}

Indexer::~Indexer() = default;

void Indexer::start() {
  parts_->upkeep.start();
}

// Once the home loop has seen the request, only a running task can start another.
void Indexer::stop() {
  IndexerContext& context = parts_->context;
  if (!context.is_stopping()) {
    context.scope.request_stop();
    block_on(context.home, yield());
    context.scope.stop();
  }
}

void Indexer::verify_all() {
  if (parts_->context.is_stopping()) {
    return;
  }

  ++parts_->posted_verifications;
  parts_->context.home.post([&parts = *parts_] {
    parts.verify_accounts();
    --parts.posted_verifications;
  });
}

Task<std::optional<IndexId>> Indexer::cover(std::string_view account) {
  if (parts_->posted_verifications == 0) {
    if (const std::optional<IndexId> index = parts_->accounts.coverage(account)) {
      co_return index;
    }
  }
  co_return co_await run_on(parts_->context.home, start_covering(account));
}

Task<std::optional<IndexId>> Indexer::start_covering(std::string_view account) {
  AccountTable::AccountPtr indexer = parts_->accounts.find(account);
  if (!indexer) {
    const auto channels = co_await parts_->context.messages.account_channels(account, "", 1);
    if (!channels || channels->empty()) {
      co_return std::nullopt;
    }
    indexer = co_await parts_->accounts.add(std::string(account));
  }

  const std::optional<IndexId> index = co_await indexer->cover();
  co_return parts_->posted_verifications == 0 ? index : std::nullopt;
}

Task<Result<bool>> Indexer::erase(const messages::Erasure& erasure) {
  return run_on(parts_->context.home, parts_->upkeep.erase(erasure));
}

}  // namespace levee::search
