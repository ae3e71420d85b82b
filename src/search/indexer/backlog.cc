#include "search/indexer/backlog.h"

#include <algorithm>
#include <iterator>

namespace levee::search {
namespace {

constexpr std::size_t kMaxBacklogChannels = 2 * Inbox::kMaxGaps;
constexpr std::size_t kChannelsPerPage = 500;

constexpr std::size_t kChannelsReadTogether = 8;
constexpr std::size_t kMaxReadsPerStep = 256;
constexpr std::size_t kBytesPerStep = 1 << 20;

}  // namespace

// A gap may lie before its channel's checkpoint, so it is kept.
void Backlog::verify(std::uint64_t lineage) {
  lineage_ = lineage;
  listed_through_ = "";
  unloaded_.clear();
  ready_.clear();

  absl::erase_if(entries_,
                 [](auto& named) { return named.second.gap_after == messages::kAfterAll; });
  for (auto& [channel, entry] : entries_) {
    entry.catch_up.reset();
    unloaded_.push_back(channel);
  }
}

bool Backlog::add(const std::string& channel, Gap gap) {
  const bool was_in_sync = is_in_sync(channel);
  if (entries_.size() >= kMaxBacklogChannels && !entries_.contains(channel)) {
    return false;
  }

  const auto [position, is_new] = entries_.try_emplace(channel);
  Entry& entry = position->second;
  entry.gap_after = std::min(entry.gap_after, gap.after);

  // The stored checkpoint may be minutes old, and a flood shouldn't have to be indexed twice.
  if (was_in_sync && gap.is_overflow) {
    begin(channel, CatchUp(channel, {lineage_, gap.after}));
  } else if (is_new) {
    unloaded_.push_back(channel);
  } else if (entry.catch_up) {
    entry.catch_up->rewind(gap.after);
  }
  return true;
}

void Backlog::forget(const std::string& channel) {
  const auto found = entries_.find(channel);
  if (found == entries_.end()) {
    return;
  }

  found->second.catch_up.emplace(channel, lineage_, CatchUp::Leftovers::kPossible);
  if (std::erase(unloaded_, channel) > 0) {
    ready_.push_back(channel);
  }
}

bool Backlog::is_in_sync(const std::string& channel) const {
  return !listed_through_ && !entries_.contains(channel);
}

bool Backlog::is_following(const std::string& channel) const {
  const auto found = entries_.find(channel);
  return found != entries_.end() && found->second.catch_up &&
         found->second.catch_up->is_following();
}

void Backlog::begin(const std::string& channel, CatchUp catch_up) {
  Entry& entry = entries_[channel];
  if (entry.gap_after != messages::kAfterAll) {
    catch_up.rewind(entry.gap_after);
  }
  entry.catch_up = std::move(catch_up);
  ready_.push_back(channel);
}

Task<Result<std::vector<Draft>>> Backlog::step() {
  if (listed_through_ && entries_.size() < kChannelsPerPage) {
    LEVEE_CO_TRY(co_await list_more());
  }
  if (!unloaded_.empty()) {
    LEVEE_CO_TRY(co_await load_checkpoints());
  }

  std::vector<Draft> drafts;
  std::optional<Error> failure;
  std::size_t reads = 0;
  std::size_t bytes = 0;
  while (!ready_.empty() && !failure && reads < kMaxReadsPerStep && bytes < kBytesPerStep) {
    std::vector<std::string> channels = take_turns();
    std::vector<Task<Result<Draft>>> tasks;
    tasks.reserve(channels.size());
    for (const std::string& channel : channels) {
      tasks.push_back(
          entries_.at(channel).catch_up->step(context_.messages, context_.scope.token()));
    }
    std::vector<Result<Draft>> results = co_await run_all(std::move(tasks));
    reads += results.size();

    for (std::size_t index = 0; index < channels.size(); ++index) {
      if (Result<Draft>& draft = results[index]; !draft) {
        failure = draft.error();
      } else if (!draft->empty()) {
        bytes += draft->bytes;
        drafts.push_back(std::move(*draft));
      }

      if (entries_.at(channels[index]).catch_up->is_done()) {
        entries_.erase(channels[index]);
      } else {
        ready_.push_back(std::move(channels[index]));
      }
    }
  }

  if (failure && drafts.empty()) {
    co_return Failure(*failure);
  }
  co_return drafts;
}

// The next channels to read. Those that have passed to another node are left to that one.
std::vector<std::string> Backlog::take_turns() {
  std::vector<std::string> channels;
  for (; !ready_.empty() && channels.size() < kChannelsReadTogether; ready_.pop_front()) {
    if (context_.options.owns(ready_.front())) {
      channels.push_back(std::move(ready_.front()));
    } else {
      entries_.erase(ready_.front());
    }
  }
  return channels;
}

Task<Result<>> Backlog::list_more() {
  const std::string after = *listed_through_;
  const std::vector<std::string> stored =
      LEVEE_CO_TRY(co_await context_.messages.account_channels(account_, after, kChannelsPerPage));
  const std::vector<std::string> indexed =
      LEVEE_CO_TRY(co_await context_.index.channels(account_, after, kChannelsPerPage));

  // Both lists are complete as far as the first page of their union goes.
  std::vector<std::string> channels;
  std::ranges::set_union(stored, indexed, std::back_inserter(channels));
  listed_through_.reset();
  if (channels.size() >= kChannelsPerPage) {
    channels.resize(kChannelsPerPage);
    listed_through_ = channels.back();
  }

  for (const std::string& channel : channels) {
    if (entries_.contains(channel) || !context_.options.owns(channel)) {
      continue;
    }

    if (!std::ranges::binary_search(indexed, channel)) {
      begin(channel, CatchUp(channel, lineage_, CatchUp::Leftovers::kNone));
    } else if (!std::ranges::binary_search(stored, channel)) {
      begin(channel, CatchUp(channel, lineage_, CatchUp::Leftovers::kPossible));
    } else {
      entries_.try_emplace(channel);
      unloaded_.push_back(channel);
    }
  }
  co_return Result<>();
}

Task<Result<>> Backlog::load_checkpoints() {
  const std::span channels =
      std::span(unloaded_).last(std::min(unloaded_.size(), kChannelsPerPage));
  const std::vector<std::string> stored =
      LEVEE_CO_TRY(co_await context_.index.checkpoints(channels));

  for (std::size_t index = 0; index < channels.size(); ++index) {
    const std::string& channel = channels[index];
    const std::optional<Checkpoint> checkpoint = decode_checkpoint(stored[index]);
    begin(channel, checkpoint && checkpoint->lineage == lineage_
                       ? CatchUp(channel, *checkpoint)
                       : CatchUp(channel, lineage_, CatchUp::Leftovers::kPossible));
  }
  unloaded_.resize(unloaded_.size() - channels.size());
  co_return Result<>();
}

}  // namespace levee::search
