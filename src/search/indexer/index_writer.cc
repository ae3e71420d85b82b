#include "search/indexer/index_writer.h"

#include <algorithm>

namespace levee::search {
namespace {

// Bounds a commit's wait when the clock has been set back.
constexpr Duration kLongestCommitDelay = std::chrono::seconds(10);

}  // namespace

Task<Result<>> GroupCommit::wait() {
  while (!outcome_) {
    co_await finished_.wait();
  }
  co_return *outcome_;
}

void GroupCommit::finish(Result<> outcome) {
  if (!outcome_) {
    outcome_ = std::move(outcome);
    finished_.notify_all();
  }
}

Task<Result<IndexId>> IndexWriter::open() {
  const Semaphore::Permit turn = co_await opening_.acquire();
  if (context_.is_stopping()) {
    co_return indexer_stopped();
  }

  const IndexId id = LEVEE_CO_TRY(co_await context_.index.open());
  if (std::exchange(id_, id).value_or(id) != id) {
    on_replaced_();
  }
  co_return id;
}

Task<Result<GroupCommitPtr>> IndexWriter::apply(IndexId expected,
                                                std::span<const ChannelUpdate> updates,
                                                Duration delay) {
  const std::uint64_t failed_before = failed_writes_;
  LEVEE_CO_TRY(check_write(co_await context_.index.apply(expected, updates)));
  if (failed_writes_ != failed_before) {
    co_return fail(Code::kUnavailable, "another write to the index failed at the same time");
  }

  std::size_t documents = 0;
  for (const ChannelUpdate& update : updates) {
    documents += update.added.size();
  }
  context_.indexed_messages.Increment(static_cast<double>(documents));
  co_return commit_within(delay);
}

GroupCommitPtr IndexWriter::commit_within(Duration delay) {
  if (!next_) {
    next_ = std::make_shared<GroupCommit>();
    next_due_ = Time::max();
  }
  if (const Time due = context_.clock.now() + delay; due < next_due_) {
    next_due_ = due;
    hurried_.notify_all();
  }

  if (!std::exchange(is_committing_, true)) {
    context_.scope.spawn(context_.home, run_commits());
  }
  return next_;
}

// A stop doesn't wait for a commit. The next start reads what it would have held from the store.
Task<> IndexWriter::run_commits() {
  co_await continue_as(Tenant::of_operation("commit_index").id());

  while (next_) {
    const Duration delay = std::min(next_due_ - context_.clock.now(), kLongestCommitDelay);
    if (delay > Duration(0) &&
        co_await hurried_.wait_for(context_.clock, delay, context_.scope.token())) {
      continue;
    }

    running_ = std::exchange(next_, nullptr);
    if (running_ && context_.is_stopping()) {
      running_->finish(indexer_stopped());
    } else if (running_) {
      Result<> committed = check_write(co_await context_.index.commit());
      running_->finish(std::move(committed));
    }
  }
  is_committing_ = false;
}

Task<Result<>> IndexWriter::erase(const messages::Erasure& erasure) {
  co_return check_write(co_await context_.index.erase(erasure.subject, erasure.cutoff));
}

Task<Result<>> IndexWriter::expunge() {
  const auto run = [this] { return context_.index.expunge(context_.scope.token()); };
  co_return check_write(co_await expunges_.get("", Duration(0), run));
}

Result<> IndexWriter::check_write(Result<> outcome) {
  if (!outcome) {
    ++failed_writes_;
    for (const GroupCommitPtr& commit : {running_, std::exchange(next_, nullptr)}) {
      if (commit) {
        commit->finish(outcome);
      }
    }
  }
  return outcome;
}

}  // namespace levee::search
