#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

namespace levee::queue {

// The account whose jobs a step adds, and about how many bytes it will write. A step that adds no
// jobs leaves both empty.
struct StepOrigin {
  std::string account;
  std::size_t bytes = 0;
};

// The steps that wait for a round. Each account has a queue, and the queues are served round robin,
// so a flood of enqueues delays only its own account.
template <class Item>
class Inbox {
 public:
  explicit Inbox(std::size_t capacity) : capacity_(capacity) {}

  bool empty() const { return size_ == 0; }

  // An account's queue may be only as long as the free room, so a flood is refused before the
  // others are.
  bool has_room_for(const std::string& account) const {
    const auto queue = queues_.find(account);
    return (queue == queues_.end() ? 0 : queue->second.size()) + size_ < capacity_;
  }

  void push(const StepOrigin& origin, Item item) {
    const auto [queue, is_new] = queues_.try_emplace(origin.account);
    if (is_new && !origin.account.empty()) {
      turns_.push_back(queue);
    }
    queue->second.push_back({arrivals_++, origin.bytes, std::move(item)});
    ++size_;
  }

  // Takes every item without an account, and then items from each account in turn until it has
  // `bytes` or more. Returns them in order of arrival.
  std::vector<Item> take(std::size_t bytes) {
    std::vector<Entry> taken;
    if (auto queue = queues_.extract("")) {
      std::ranges::move(queue.mapped(), std::back_inserter(taken));
    }

    for (std::size_t taken_bytes = 0; taken_bytes < bytes && !turns_.empty(); turns_.pop_front()) {
      const auto queue = turns_.front();
      taken_bytes += taken.emplace_back(std::move(queue->second.front())).bytes;
      queue->second.pop_front();
      if (queue->second.empty()) {
        queues_.erase(queue);
      } else {
        turns_.push_back(queue);
      }
    }

    size_ -= taken.size();
    std::ranges::sort(taken, {}, &Entry::arrival);

    std::vector<Item> items;
    items.reserve(taken.size());
    for (Entry& entry : taken) {
      items.push_back(std::move(entry.item));
    }
    return items;
  }

 private:
  struct Entry {
    std::uint64_t arrival;
    std::size_t bytes;
    Item item;
  };
  using Queues = std::map<std::string, std::deque<Entry>>;

  const std::size_t capacity_;
  std::size_t size_ = 0;
  std::uint64_t arrivals_ = 0;
  Queues queues_;
  std::deque<typename Queues::iterator> turns_;
};

}  // namespace levee::queue
