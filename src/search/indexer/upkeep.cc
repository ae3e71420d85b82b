#include "search/indexer/upkeep.h"

#include <algorithm>

namespace levee::search {
namespace {

constexpr std::size_t kAccountsPerPage = 500;
constexpr std::size_t kMaxErasuresKept = 1000;

constexpr Duration kWatchInterval = std::chrono::seconds(1);

// Well within kChangeRetention, so that a quiet channel's checkpoint never gets too old to follow.
constexpr Duration kRefreshInterval = std::chrono::days(1);

// Before the first scrub, which the last process may have left undone, and after one that failed.
constexpr Duration kShortScrubDelay = std::chrono::minutes(1);

TenantId upkeep_tenant() {
  return Tenant::of_operation("maintain_index").id();
}

}  // namespace

void Upkeep::start() {
  context_.scope.spawn(context_.home, resume());
  context_.scope.spawn(context_.home, watch());
  if (context_.options.scrub_within) {
    context_.scope.spawn(context_.home, scrub(*context_.options.scrub_within));
  }
}

Task<> Upkeep::resume() {
  co_await continue_as(upkeep_tenant());

  RetryDelay retry;
  while (!context_.is_stopping()) {
    const Result<> added = co_await add_accounts_of_index();
    if (added) {
      has_resumed_ = true;
      co_return;
    }
    context_.report(added);
    co_await context_.clock.sleep(retry.next(), context_.scope.token());
  }
}

Task<Result<>> Upkeep::add_accounts_of_index() {
  const Semaphore::Permit turn = co_await resuming_.acquire();

  std::string after;
  for (bool has_more = true; has_more && !context_.is_stopping();) {
    const auto page = LEVEE_CO_TRY(co_await context_.index.accounts(after, kAccountsPerPage));
    for (const std::string& account : page) {
      co_await accounts_.add(account);
      after = account;
    }
    has_more = page.size() == kAccountsPerPage;
  }
  co_return Result<>();
}

Task<> Upkeep::watch() {
  co_await continue_as(upkeep_tenant());

  Time refreshed_at = context_.clock.now();
  while (!context_.is_stopping()) {
    const Time now = context_.clock.now();
    if (has_in_doubt_period_ended() || std::chrono::abs(now - refreshed_at) >= kRefreshInterval) {
      refreshed_at = now;
      std::ranges::for_each(accounts_.all(), &AccountIndexer::refresh);
    }

    // This notices an index that was lost while no account had anything to write.
    if (!accounts_.empty()) {
      if (const Result<IndexId> opened = co_await writer_.open(); !opened) {
        context_.report(Failure(opened.error()));
      }
    }
    co_await context_.clock.sleep(kWatchInterval, context_.scope.token());
  }
}

// Nothing reports a write that lands late. But the feed looks for such writes when it is followed
// from within their period, and a verification follows every channel's.
bool Upkeep::has_in_doubt_period_ended() {
  const Time now = context_.clock.now();
  for (const messages::InDoubtPeriod& period : context_.messages.in_doubt_periods_at(now)) {
    in_doubt_until_.insert(period.watched_until);
  }
  return std::erase_if(in_doubt_until_, [now](Time until) { return until < now; }) > 0;
}

// Half of the time is left for the scrub itself.
Task<> Upkeep::scrub(Duration within) {
  co_await continue_as(upkeep_tenant());
  const Duration short_delay = std::min(kShortScrubDelay, within / 2);

  co_await context_.clock.sleep(short_delay, context_.scope.token());
  while (!context_.is_stopping()) {
    Result<> scrubbed;
    if (!accounts_.empty()) {
      scrubbed = co_await writer_.expunge();
    }
    context_.report(scrubbed);
    co_await context_.clock.sleep(scrubbed ? within / 2 : short_delay, context_.scope.token());
  }
}

Task<Result<bool>> Upkeep::erase(messages::Erasure erasure) {
  if (context_.is_stopping()) {
    co_return indexer_stopped();
  }

  const auto [entry, is_new] = erasures_.try_emplace(erasure.id);
  if (is_new) {
    context_.scope.spawn(context_.home, run_erasure(std::move(erasure)));
  }

  if (!entry->second) {
    co_return false;
  }

  // The next call begins again, be it after a failure or for writes that have landed late.
  LEVEE_CO_TRY(*erasures_.extract(entry).mapped());
  co_return true;
}

Task<> Upkeep::run_erasure(messages::Erasure erasure) {
  co_await continue_as(upkeep_tenant());
  Result<> outcome = co_await remove_from_index(erasure);

  if (erasures_.size() > kMaxErasuresKept) {
    std::erase_if(erasures_, [](const auto& entry) { return entry.second.has_value(); });
  }
  erasures_[erasure.id] = std::move(outcome);
}

// The subject's messages may still be in an inbox, or in a step that has read them.
Task<Result<>> Upkeep::remove_from_index(const messages::Erasure& erasure) {
  const messages::Subject& subject = erasure.subject;
  if (!subject.user && subject.channel.empty()) {
    co_return co_await remove_account(erasure);
  }

  const std::string_view account =
      subject.channel.empty() ? std::string_view(subject.account) : account_of(subject.channel);
  const auto reached = account.empty() ? accounts_.all() : std::vector{accounts_.find(account)};
  for (const AccountTable::AccountPtr& indexer : reached) {
    if (indexer) {
      co_await indexer->flush(subject.channel);
    }
  }

  LEVEE_CO_TRY(co_await writer_.erase(erasure));
  co_return co_await writer_.expunge();
}

Task<Result<>> Upkeep::remove_account(const messages::Erasure& erasure) {
  Semaphore::Permit turn;
  if (!has_resumed_) {
    turn = co_await resuming_.acquire();
  }

  // Messages since the cutoff stay in the index, which must go on learning of their deletion.
  const std::string& account = erasure.subject.account;
  if (co_await accounts_.remove(account)) {
    const auto channels = co_await context_.messages.account_channels(account, "", 1);
    if (!channels || !channels->empty()) {
      co_await accounts_.add(account);
    }
    LEVEE_CO_TRY(channels);
  }

  LEVEE_CO_TRY(co_await writer_.erase(erasure));
  co_return co_await writer_.expunge();
}

}  // namespace levee::search
