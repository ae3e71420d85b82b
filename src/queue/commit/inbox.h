#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/fair_queue.h"

namespace levee::queue {

// What the commit loop knows of a step before it runs.
struct StepOrigin {
  // The account whose jobs it adds, and about how many bytes it will write. A step that adds no
  // jobs leaves both empty.
  std::string account;
  std::size_t bytes = 0;

  std::size_t jobs = 0;  // The most that it will add, lease or report on.

  // A small step takes little of a round, so it goes ahead of the large ones.
  bool is_large() const { return jobs > 8 || bytes > (16 << 10); }
};

// The steps that wait for a round. Accounts get equal shares of the bytes that are enqueued, so a
// flood of enqueues delays only its own account.
template <class Item>
class Inbox {
 public:
  static constexpr std::size_t kQuantumBytes = 64 << 10;

  explicit Inbox(std::size_t capacity) : capacity_(capacity) {}

  bool empty() const { return size() == 0; }

  // An account's queue may be only as long as the free room, so a flood is refused before the
  // others are.
  bool has_room_for(const std::string& account) const {
    const std::size_t own =
        account.empty() ? unmetered_.size() : enqueues_.size_of(Tenant::of_account(account).id());
    return own + size() < capacity_;
  }

  void push(const StepOrigin& origin, Item item) {
    Entry entry{arrivals_++, origin.bytes, std::move(item)};
    if (origin.account.empty()) {
      unmetered_.push_back(std::move(entry));
    } else {
      enqueues_.push(Tenant::of_account(origin.account).id(), std::move(entry));
    }
  }

  // Takes every item without an account, and then the accounts' items until it has `bytes` or more.
  // Returns them in order of arrival.
  std::vector<Item> take(std::size_t bytes) {
    std::vector<Entry> taken = std::exchange(unmetered_, {});
    for (std::size_t taken_bytes = 0; taken_bytes < bytes && !enqueues_.empty();) {
      auto [account, entry] = enqueues_.pop();
      enqueues_.charge(account, static_cast<std::int64_t>(entry.bytes));
      taken_bytes += entry.bytes;
      taken.push_back(std::move(entry));
    }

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

  std::size_t size() const { return unmetered_.size() + enqueues_.size(); }

  const std::size_t capacity_;
  std::uint64_t arrivals_ = 0;
  std::vector<Entry> unmetered_;
  FairQueue<Entry> enqueues_{kQuantumBytes};
};

}  // namespace levee::queue
