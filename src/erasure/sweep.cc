#include "erasure/sweep.h"

#include <algorithm>
#include <iterator>

#include "messages/policy/orphans.h"

namespace levee::erasure {

using messages::ChannelWrites;
using messages::ScanRange;

namespace {

constexpr std::size_t kRecordsPerSweepStep = 512;

}  // namespace

Sweep::Sweep(std::shared_ptr<messages::MessageStore> store, messages::PoliciesPtr policies,
             Orphans orphans)
    : store_(std::move(store)), policies_(std::move(policies)), orphans_(orphans) {}

Task<Result<bool>> Sweep::step() {
  if (!ranges_) {
    ranges_ = LEVEE_CO_TRY(co_await store_->sweep_ranges());
  }
  std::vector<ScanRange>& ranges = *ranges_;
  if (ranges.empty()) {
    co_return true;
  }

  Result<messages::ScanPage> page = co_await store_->scan(ranges.back(), kRecordsPerSweepStep);
  if (!page) {
    const std::vector<ScanRange> parts = LEVEE_CO_TRY(co_await narrow(ranges.back(), page.error()));
    ranges.pop_back();
    ranges.insert(ranges.end(), parts.begin(), parts.end());
    co_return false;
  }

  const std::vector<ChannelWrites> dead = LEVEE_CO_TRY(co_await dead_among(page->writes));
  if (!dead.empty()) {
    LEVEE_CO_TRY(co_await store_->drop(dead));
  }

  ranges.pop_back();
  if (page->rest) {
    ranges.push_back(std::move(*page->rest));
  }
  co_return ranges.empty();
}

// A cluster aborts a read that meets too many tombstones, such as an earlier sweep's. But a store
// that is down says nothing about the range.
Task<Result<std::vector<ScanRange>>> Sweep::narrow(const ScanRange& range, const Error& error) {
  LEVEE_CO_TRY(co_await store_->purged_before(messages::kPolicyChannel));

  std::vector<ScanRange> parts = store_->subdivide(range);
  if (parts.empty()) {
    co_return Failure(error);
  }
  co_return parts;
}

Task<Result<std::vector<ChannelWrites>>> Sweep::dead_among(std::span<ChannelWrites> page) {
  std::vector<ChannelWrites> dead;
  std::vector<messages::SideRecord> unerased;
  for (ChannelWrites& writes : page) {
    ChannelWrites& erased = dead.emplace_back(policies_->take_erased(writes));
    erased.channel = writes.channel;
    erased.purge_before = writes.purge_before;
    std::ranges::move(writes.side, std::back_inserter(unerased));
  }

  if (orphans_ == Orphans::kDropped) {
    auto orphans = LEVEE_CO_TRY(co_await messages::take_orphans(*store_, unerased));
    dead.push_back({.side = std::move(orphans)});
  }
  std::erase_if(dead, std::mem_fn(&ChannelWrites::empty));
  co_return dead;
}

}  // namespace levee::erasure
