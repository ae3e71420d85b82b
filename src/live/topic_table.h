#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>

#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>

#include "live/topic.h"

namespace levee::live {

// One loop's topics, by key. They are kept in shards, so that the table can grow, and be scanned,
// in short steps.
class TopicTable {
 public:
  static constexpr std::size_t kShards = 256;

  Topic* find(std::string_view key) {
    if (size_ == 0) {
      return nullptr;
    }
    Shard& shard = shard_of(key);
    const auto found = shard.find(key);
    return found == shard.end() ? nullptr : found->get();
  }

  Topic& find_or_add(std::string_view key) {
    if (Topic* found = find(key)) {
      return *found;
    }
    ++size_;
    return **shard_of(key).insert(std::make_unique<Topic>(std::string(key))).first;
  }

  void erase(const Topic& topic) {
    Shard& shard = shard_of(topic.key);
    shard.erase(shard.find(std::string_view(topic.key)));
    --size_;
  }

  bool empty() const { return size_ == 0; }
  const auto& shard(std::size_t index) const { return shards_[index]; }

 private:
  struct Key {
    // NOLINTBEGIN(google-explicit-constructor): both convert, for lookups by key.
    Key(std::string_view key) : text(key) {}
    Key(const std::unique_ptr<Topic>& topic) : text(topic->key) {}
    // NOLINTEND(google-explicit-constructor)

    std::string_view text;
  };
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(Key key) const { return absl::HashOf(key.text); }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(Key one, Key other) const { return one.text == other.text; }
  };
  using Shard = absl::flat_hash_set<std::unique_ptr<Topic>, Hash, Equal>;

  Shard& shard_of(std::string_view key) { return shards_[absl::HashOf(key, kShards) % kShards]; }

  std::array<Shard, kShards> shards_;
  std::size_t size_ = 0;
};

}  // namespace levee::live
