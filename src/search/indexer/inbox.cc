#include "search/indexer/inbox.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

namespace levee::search {
namespace {

using messages::ChangeRecord;
using messages::ChannelWrites;

bool concerns_index(const ChannelWrites& writes) {
  return !writes.rows.empty() ||
         std::ranges::any_of(writes.changes, [](const ChangeRecord& change) {
           return change.kind != ChangeRecord::Kind::kUpdated;
         });
}

// A write that was found to have landed late is announced by a record alone.
bool has_record_without_row(const ChannelWrites& writes) {
  absl::flat_hash_set<messages::MessageId> named;
  for (const ChangeRecord& change : writes.changes) {
    if (change.kind != ChangeRecord::Kind::kUpdated && change.kind != ChangeRecord::Kind::kPurged) {
      named.insert(change.id);
    }
  }
  for (const messages::Row& row : writes.rows) {
    named.erase(row.message.id);
  }
  return !named.empty();
}

struct FeedSpan {
  messages::Version first = messages::kAfterAll;
  messages::Version last = messages::kBeforeAll;
};

// Where the writes lie in the channel's feed. An import's records stand for its rows.
FeedSpan feed_span_of(const ChannelWrites& writes) {
  FeedSpan span;
  const auto include = [&span](messages::Version version) {
    span = {std::min(span.first, version), std::max(span.last, version)};
  };

  for (const ChangeRecord& change : writes.changes) {
    include(change.version);
  }
  if (std::ranges::none_of(writes.changes, &ChangeRecord::is_import)) {
    for (const messages::Row& row : writes.rows) {
      include(row.message.version);
    }
  }
  return span;
}

}  // namespace

bool InboxBudget::try_reserve(std::size_t bytes, std::size_t held) {
  const bool fits = (used_ += bytes) + held + bytes <= limit_;
  if (!fits) {
    release(bytes);
  }
  return fits;
}

void Inbox::add(const ChannelWrites& writes) {
  if (has_record_without_row(writes)) {
    add_doubt(writes);
  } else if (concerns_index(writes) && !try_buffer(writes)) {
    add_gap(writes, /*is_overflow=*/true);
  }
}

bool Inbox::try_buffer(const ChannelWrites& writes) {
  Written written{draft_of(writes), feed_span_of(writes).last};

  const std::scoped_lock lock(mutex_);
  if (batch_.gaps.contains(writes.channel) ||
      !budget_.try_reserve(written.draft.bytes, batch_.bytes)) {
    return false;
  }

  begin_batch();
  batch_.bytes += written.draft.bytes;
  batch_.writes.push_back(std::move(written));
  return true;
}

void Inbox::add_gap(const ChannelWrites& writes, bool is_overflow) {
  if (!concerns_index(writes)) {
    return;
  }
  const messages::Version after = predecessor(feed_span_of(writes).first);

  const std::scoped_lock lock(mutex_);
  begin_batch();
  if (batch_.gaps.size() >= kMaxGaps && !batch_.gaps.contains(writes.channel)) {
    batch_.has_too_many_gaps = true;
    return;
  }

  Gap& gap = batch_.gaps[writes.channel];
  gap = {std::min(gap.after, after), gap.is_overflow && is_overflow};
}

void Inbox::begin_batch() {
  if (batch_.since == Time::max()) {
    batch_.since = clock_.now();
    wake_();
  }
}

Inbox::Batch Inbox::take() {
  const std::scoped_lock lock(mutex_);
  budget_.release(batch_.bytes);
  complete_until_ = std::min(complete_until_, batch_.since);
  return std::exchange(batch_, {});
}

void Inbox::set_progress(IndexId index, Time complete_until) {
  const std::scoped_lock lock(mutex_);
  index_ = index;
  complete_until_ = complete_until;
}

std::optional<IndexId> Inbox::coverage() const {
  const Time needed = clock_.now() - kMaxLag;

  const std::scoped_lock lock(mutex_);
  return std::min(complete_until_, batch_.since) >= needed ? std::optional(index_) : std::nullopt;
}

}  // namespace levee::search
