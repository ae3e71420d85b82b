#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "base/coalescer.h"
#include "base/signal.h"
#include "search/indexer/context.h"

namespace levee::search {

// One commit of the index, which any number of accounts may be waiting for.
class GroupCommit {
 public:
  Task<Result<>> wait();
  bool has_failed() const { return outcome_ && !*outcome_; }

  // Only the first outcome counts.
  void finish(Result<> outcome);

 private:
  std::optional<Result<>> outcome_;
  Signal finished_;
};

using GroupCommitPtr = std::shared_ptr<GroupCommit>;

// Makes all of a node's writes to the index. A commit covers every account, so they share each one.
// A failed write may take others with it, so it fails every commit that is still to come.
class IndexWriter {
 public:
  // `on_replaced` is called when `open` finds another index than it did before.
  IndexWriter(IndexerContext& context, std::function<void()> on_replaced)
      : context_(context), on_replaced_(std::move(on_replaced)), expunges_(context.clock) {}

  Task<Result<IndexId>> open();

  // Gives the commit that will make the updates durable, which begins within about `delay`.
  Task<Result<GroupCommitPtr>> apply(IndexId expected, std::span<const ChannelUpdate> updates,
                                     Duration delay);

  // Gives a commit of all that has been applied so far.
  GroupCommitPtr commit_within(Duration delay);

  Task<Result<>> erase(const messages::Erasure& erasure);

  // Calls that come during one share the next.
  Task<Result<>> expunge();

 private:
  Task<> run_commits();
  Result<> check_write(Result<> outcome);

  IndexerContext& context_;
  const std::function<void()> on_replaced_;

  Semaphore opening_{1};  // So that an old answer can't follow a newer one.
  std::optional<IndexId> id_;

  std::uint64_t failed_writes_ = 0;
  GroupCommitPtr running_;
  GroupCommitPtr next_;
  Time next_due_ = Time::max();
  Signal hurried_;
  bool is_committing_ = false;

  Coalescer<Result<>> expunges_;
};

}  // namespace levee::search
