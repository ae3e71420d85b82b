#include "migration/repair/erasure_filter.h"

namespace levee::migration {

using messages::ChannelWrites;

Task<Result<std::vector<ChannelWrites>>> ErasureFilter::take_erased(
    std::span<ChannelWrites> writes) const {
  std::vector<ChannelWrites> erased;
  if (!policies_) {
    co_return erased;
  }

  const messages::PoliciesPtr policies = LEVEE_CO_TRY(co_await policies_());
  for (ChannelWrites& channel : writes) {
    if (ChannelWrites taken = policies->take_erased(channel); !taken.empty()) {
      taken.channel = channel.channel;
      erased.push_back(std::move(taken));
    }
  }
  co_return erased;
}

Task<Result<>> ErasureFilter::drop_erased(std::span<ChannelWrites> writes,
                                          messages::MessageStore& store) const {
  const std::vector<ChannelWrites> erased = LEVEE_CO_TRY(co_await take_erased(writes));
  if (erased.empty()) {
    co_return Result<>();
  }
  co_return co_await store.drop(erased);
}

}  // namespace levee::migration
