#include "messages/pages/page_cache.h"

namespace levee::messages {

std::size_t PageCache::Entry::size_bytes() const {
  constexpr std::size_t kBookkeepingBytes = 200;
  return kBookkeepingBytes + key.size() + page->capacity();
}

EncodedPage PageCache::find(std::string_view key, std::uint64_t generation) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end() || found->second->generation < generation) {
    return nullptr;
  }

  recent_first_.splice(recent_first_.begin(), recent_first_, found->second);
  return found->second->page;
}

void PageCache::insert(std::string_view key, std::uint64_t generation, EncodedPage page) {
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    if (found->second->generation >= generation) {
      return;
    }
    erase(found->second);
  }

  const Entry& entry = recent_first_.emplace_front(std::string(key), generation, std::move(page));
  by_key_.emplace(entry.key, recent_first_.begin());
  bytes_ += entry.size_bytes();

  while (bytes_ > max_bytes_) {
    erase(std::prev(recent_first_.end()));
  }
}

void PageCache::erase(std::list<Entry>::iterator entry) {
  bytes_ -= entry->size_bytes();
  by_key_.erase(entry->key);
  recent_first_.erase(entry);
}

}  // namespace levee::messages
