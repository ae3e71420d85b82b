#include "messages/high_water_cache.h"

namespace levee::messages {

Task<Result<Version>> HighWaterCache::floor_of(const std::string& channel) {
  return store_.is_shared() ? cached_floor_of(channel) : store_.high_water(channel);
}

Task<Result<Version>> HighWaterCache::cached_floor_of(const std::string& channel) {
  if (const Time now = clock_.now(); std::chrono::abs(now - cleared_at_) >= kLifetime) {
    cached_.clear();
    cleared_at_ = now;
  }
  if (const auto found = cached_.find(channel); found != cached_.end()) {
    co_return found->second;
  }

  const Version stored = LEVEE_CO_TRY(co_await store_.high_water(channel));
  cached_[channel] = stored;
  co_return stored;
}

}  // namespace levee::messages
