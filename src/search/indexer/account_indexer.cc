#include "search/indexer/account_indexer.h"

#include <algorithm>

namespace levee::search {
namespace {

// A new message waits for these two, and then for the commit itself.
constexpr Duration kRoundDelay = std::chrono::milliseconds(100);
constexpr Duration kRoundCommitDelay = std::chrono::milliseconds(200);
constexpr Duration kStepCommitDelay = std::chrono::seconds(5);

// For so long after an account's first search, searches wait for it to be covered.
constexpr Duration kFirstSearchWait = std::chrono::seconds(1);

constexpr Duration kCheckpointInterval = std::chrono::minutes(1);
constexpr std::size_t kCheckpointsPerTurn = 1000;

// Further channels keep their older checkpoints, and only have more to read after a restart.
constexpr std::size_t kMaxPositions = 100'000;

Task<> run_for_account(std::shared_ptr<AccountIndexer> /*kept_alive*/, TenantId tenant,
                       Task<> task) {
  co_await continue_as(tenant);
  co_await std::move(task);
}

}  // namespace

std::shared_ptr<AccountIndexer> AccountIndexer::create(Shared shared, const std::string& account) {
  auto indexer = std::make_shared<AccountIndexer>(shared, account);

  const auto start_round = [weak = std::weak_ptr(indexer)] {
    if (const auto self = weak.lock()) {
      self->spawn(self->gather_and_run_round());
    }
  };
  indexer->inbox_ = std::make_shared<Inbox>(
      shared.budget, shared.context.clock,
      [&home = shared.context.home, start_round] { home.post(start_round); });
  return indexer;
}

AccountIndexer::AccountIndexer(Shared shared, std::string account)
    : context_(shared.context),
      writer_(shared.writer),
      step_slots_(shared.step_slots),
      account_(std::move(account)),
      created_at_(context_.clock.now()),
      backlog_(context_, account_) {}

void AccountIndexer::spawn(Task<> task) {
  if (!is_over()) {
    const TenantId tenant = Tenant::of_account(account_).id();
    context_.scope.spawn(context_.home,
                         run_for_account(shared_from_this(), tenant, std::move(task)));
  }
}

void AccountIndexer::start_once(bool& is_running, Work work) {
  if (!std::exchange(is_running, true)) {
    spawn((this->*work)());
  }
}

void AccountIndexer::verify() {
  index_.reset();
  in_backlog_since_ = Time::min();
  publish_progress();
  refresh();
}

void AccountIndexer::refresh() {
  is_verification_due_ = true;
  start_once(is_catching_up_, &AccountIndexer::catch_up);
}

Task<std::optional<IndexId>> AccountIndexer::cover() {
  while (!inbox_->coverage()) {
    const Duration waited = context_.clock.now() - created_at_;
    if (waited < Duration(0) || waited >= kFirstSearchWait ||
        !co_await progressed_.wait_for(context_.clock, kFirstSearchWait - waited,
                                       context_.scope.token())) {
      break;
    }
  }
  co_return inbox_->coverage();
}

Task<> AccountIndexer::flush(std::string erased_channel) {
  const Semaphore::Permit turn = co_await turn_.acquire();
  co_await run_round();

  backlog_.forget(erased_channel);
  recent_.erase(erased_channel);
  due_.erase(erased_channel);
}

Task<> AccountIndexer::retire() {
  is_retired_ = true;
  const Semaphore::Permit turn = co_await turn_.acquire();
  inbox_->take();
  recent_ = {};
  due_ = {};
}

Task<> AccountIndexer::gather_and_run_round() {
  co_await context_.clock.sleep(kRoundDelay, context_.scope.token());
  const Semaphore::Permit turn = co_await turn_.acquire();
  co_await run_round();
}

Task<> AccountIndexer::run_round() {
  Inbox::Batch batch = inbox_->take();
  in_round_since_ = batch.since;

  std::vector<Draft> drafts = accept(std::move(batch));
  context_.report(co_await write(std::move(drafts), in_round_since_, kRoundCommitDelay));
  in_round_since_ = Time::max();
  publish_progress();
}

// Gives the drafts to apply, and leaves the rest to the backlog. A refresh is left none, since the
// account counts as covered throughout.
std::vector<Draft> AccountIndexer::accept(Inbox::Batch batch) {
  const bool is_behind = in_backlog_since_ <= batch.since;
  std::vector<Draft> drafts;
  drafts.reserve(batch.writes.size());
  for (auto& [draft, through] : batch.writes) {
    const std::string& channel = draft.update.channel;
    if (backlog_.is_in_sync(channel) && recent_.size() < kMaxPositions) {
      recent_[channel] = through;
    }
    if (!is_behind || !backlog_.is_following(channel)) {
      drafts.push_back(std::move(draft));
    }
  }
  if (!recent_.empty()) {
    start_once(is_advancing_checkpoints_, &AccountIndexer::advance_checkpoints);
  }

  bool has_lost_gaps = batch.has_too_many_gaps;
  for (const auto& [channel, gap] : batch.gaps) {
    has_lost_gaps = !backlog_.add(channel, gap) || has_lost_gaps;
    recent_.erase(channel);
    due_.erase(channel);
  }

  if (has_lost_gaps) {
    verify();
  } else if (!batch.gaps.empty()) {
    in_backlog_since_ = std::min(in_backlog_since_, batch.since);
    start_once(is_catching_up_, &AccountIndexer::catch_up);
  }
  return drafts;
}

Task<> AccountIndexer::catch_up() {
  context_.accounts_catching_up.Increment();

  RetryDelay retry;
  while (!is_over() && (is_verification_due_ || !backlog_.empty())) {
    const bool is_step = !is_verification_due_;
    const Result<> done = co_await (is_step ? run_step() : begin_verification());
    context_.report(done);
    if (!done) {
      co_await context_.clock.sleep(retry.next(), context_.scope.token());
    } else if (is_step) {
      retry.reset();
    }
  }

  if (!is_over() && index_) {
    if (!uncommitted_since_.empty()) {
      writer_.commit_within(Duration(0));
    }
    in_backlog_since_ = Time::max();
    publish_progress();
  }
  context_.accounts_catching_up.Decrement();
  is_catching_up_ = false;
}

Task<Result<>> AccountIndexer::begin_verification() {
  if (std::exchange(has_lost_commit_, false)) {
    co_await context_.clock.sleep(commit_retry_.next(), context_.scope.token());
  }

  const Semaphore::Permit turn = co_await turn_.acquire();
  if (is_retired_) {
    co_return Result<>();
  }
  is_verification_due_ = false;

  // The index lists only what it has committed.
  Result<IndexId> index = co_await writer_.open();
  if (index) {
    const GroupCommitPtr commit = writer_.commit_within(Duration(0));
    if (const Result<> committed = co_await commit->wait(); !committed) {
      index = Failure(committed.error());
    }
  }
  if (!index) {
    verify();
    co_return Failure(index.error());
  }

  if (!is_verification_due_) {
    index_ = *index;
    lineage_ = context_.options.lineage();
    backlog_.verify(lineage_);
    recent_ = {};
    due_ = {};
  }
  co_return Result<>();
}

// The slot comes first, so that the account's rounds go on while it waits for one.
Task<Result<>> AccountIndexer::run_step() {
  const Semaphore::Permit slot = co_await step_slots_.acquire();
  const Semaphore::Permit turn = co_await turn_.acquire();
  if (is_over() || is_verification_due_) {
    co_return Result<>();
  }

  std::vector<Draft> drafts = LEVEE_CO_TRY(co_await backlog_.step());
  co_return co_await write(std::move(drafts), in_backlog_since_, kStepCommitDelay);
}

Task<> AccountIndexer::advance_checkpoints() {
  while (!is_over() && (!recent_.empty() || !due_.empty())) {
    co_await context_.clock.sleep(kCheckpointInterval, context_.scope.token());

    while (!due_.empty()) {
      const Semaphore::Permit turn = co_await turn_.acquire();
      context_.report(co_await write(take_due_checkpoints(), Time::max(), kStepCommitDelay));
    }
    due_ = std::exchange(recent_, {});
  }
  is_advancing_checkpoints_ = false;
}

std::vector<Draft> AccountIndexer::take_due_checkpoints() {
  std::vector<Draft> drafts;
  for (auto next = due_.begin(); next != due_.end() && drafts.size() < kCheckpointsPerTurn;) {
    if (const auto& [channel, through] = *next; context_.options.owns(channel)) {
      drafts.push_back(
          {.update = {.channel = channel, .checkpoint = encode_checkpoint({lineage_, through})}});
    }
    due_.erase(next++);
  }
  return drafts;
}

// Call it in the account's turn. `since` is the time of the oldest write that the drafts make up
// for. Drafts that aren't applied are found again by a verification, which a failure begins.
Task<Result<>> AccountIndexer::write(std::vector<Draft> drafts, Time since, Duration commit_delay) {
  if (drafts.empty() || !index_) {
    co_return Result<>();
  }
  std::vector<ChannelUpdate> updates = co_await fold(std::move(drafts));

  const auto has_failed = [](const auto& entry) { return entry.first->has_failed(); };
  if (is_over() || !index_ || std::ranges::any_of(uncommitted_since_, has_failed)) {
    co_return Result<>();
  }

  const Result<GroupCommitPtr> commit = co_await writer_.apply(*index_, updates, commit_delay);
  if (!commit) {
    verify();
    co_return Failure(commit.error());
  }

  const auto [entry, is_new] = uncommitted_since_.try_emplace(*commit, since);
  entry->second = std::min(entry->second, since);
  if (is_new) {
    spawn(await_commit(*commit));
  }
  co_return Result<>();
}

Task<> AccountIndexer::await_commit(GroupCommitPtr commit) {
  if (const Result<> committed = co_await commit->wait(); !committed) {
    context_.report(committed);
    has_lost_commit_ = true;
    verify();
  } else {
    commit_retry_.reset();
  }
  uncommitted_since_.erase(commit);
  publish_progress();
}

void AccountIndexer::publish_progress() {
  Time complete_until = std::min(in_backlog_since_, in_round_since_);
  for (const auto& [commit, since] : uncommitted_since_) {
    complete_until = std::min(complete_until, since);
  }

  inbox_->set_progress(index_.value_or(IndexId{}), complete_until);
  progressed_.notify_all();
}

}  // namespace levee::search
