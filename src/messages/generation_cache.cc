#include "messages/generation_cache.h"

namespace levee::messages {

std::size_t GenerationCache::Entry::size_bytes() const {
  constexpr std::size_t kBookkeepingBytes = 200;
  return kBookkeepingBytes + key.size() + value_bytes;
}

const GenerationCache::Entry* GenerationCache::use(std::string_view key, std::uint64_t generation) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end() || found->second->generation < generation) {
    return nullptr;
  }

  recent_first_.splice(recent_first_.begin(), recent_first_, found->second);
  return &*found->second;
}

void GenerationCache::insert(std::string_view key, std::uint64_t generation,
                             std::shared_ptr<const void> value, std::size_t value_bytes) {
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    const Entry& cached = *found->second;
    if (std::pair(cached.generation, cached.value_bytes) >= std::pair(generation, value_bytes)) {
      return;
    }
    erase(found->second);
  }

  const Entry& entry =
      recent_first_.emplace_front(std::string(key), generation, std::move(value), value_bytes);
  by_key_.emplace(entry.key, recent_first_.begin());
  bytes_ += entry.size_bytes();

  while (bytes_ > max_bytes_) {
    erase(std::prev(recent_first_.end()));
  }
}

void GenerationCache::forget(std::string_view key) {
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    erase(found->second);
  }
}

void GenerationCache::erase(std::list<Entry>::iterator entry) {
  bytes_ -= entry->size_bytes();
  by_key_.erase(entry->key);
  recent_first_.erase(entry);
}

}  // namespace levee::messages
