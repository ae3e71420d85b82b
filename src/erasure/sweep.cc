#include "erasure/sweep.h"

#include <algorithm>
#include <iterator>

#include "messages/policy/orphans.h"

namespace levee::erasure {

using messages::ChannelWrites;

Sweep::Sweep(std::shared_ptr<messages::MessageStore> store, messages::PoliciesPtr policies,
             Orphans orphans)
    : scan_(std::move(store)), policies_(std::move(policies)), orphans_(orphans) {}

Task<Result<bool>> Sweep::step() {
  std::vector<ChannelWrites> page = LEVEE_CO_TRY(co_await scan_.read());

  const std::vector<ChannelWrites> dead = LEVEE_CO_TRY(co_await dead_among(page));
  if (!dead.empty()) {
    LEVEE_CO_TRY(co_await scan_.store().drop(dead));
  }
  co_return scan_.advance();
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
    auto orphans = LEVEE_CO_TRY(co_await messages::take_orphans(scan_.store(), unerased));
    dead.push_back({.side = std::move(orphans)});
  }
  std::erase_if(dead, std::mem_fn(&ChannelWrites::empty));
  co_return dead;
}

}  // namespace levee::erasure
