#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "api/call.h"
#include "base/clock.h"
#include "base/metrics.h"

namespace levee::api {

class Transfer;

// Bounds the memory that slow clients can tie up: requests that are still arriving, and replies
// that have not yet been read. Thread-safe.
//
// No transfer waits for memory. When the budget runs out, transfers are dropped: first the slow
// ones, oldest first, and then the newest of the larger ones. So small requests get through, and
// large ones that have begun can finish.
class TransferBudget {
 public:
  // The last eighth of the capacity is only for transfers up to this size.
  static constexpr std::size_t kSmallBytes = 64 << 10;

  static constexpr Duration kSlow = std::chrono::seconds(1);
  static constexpr Duration kStalled = std::chrono::minutes(4);

  TransferBudget(std::size_t capacity_bytes, const Clock& clock, Counter& dropped)
      : capacity_(capacity_bytes), clock_(clock), dropped_(dropped) {}

  // Drops the transfers that have lasted for kStalled, even if the budget isn't used up.
  void drop_stalled();

 private:
  friend class Transfer;
  using DropCallbacks = std::vector<std::function<void()>>;

  // Each of these needs the lock.
  void add_bytes(const Transfer& transfer);
  void subtract_bytes(const Transfer& transfer);
  void unlink(Transfer& transfer);
  std::function<void()> drop(Transfer& transfer);
  DropCallbacks evict_for(Transfer& requester);
  Transfer* choose_victim(Transfer& requester) const;

  const std::size_t capacity_;
  const Clock& clock_;
  Counter& dropped_;

  std::mutex mutex_;
  std::size_t total_ = 0;
  std::list<Transfer*> oldest_first_;                             // Those that can be dropped.
  absl::flat_hash_map<const std::string*, std::size_t> readers_;  // A shared reply counts once.
};

// One request on its way in, or one reply on its way out.
class Transfer {
 public:
  // `on_drop` is called if the transfer is dropped other than by one of its own calls, and must
  // free its memory soon. It runs on any thread, with no lock held, and possibly just after the
  // transfer has been destroyed.
  Transfer(TransferBudget& budget, std::function<void()> on_drop);
  ~Transfer();

  // Each of these returns false if the transfer has been dropped, now or earlier.

  // Records how much of a request has arrived. A smaller number than before is ignored.
  bool grow_to(std::size_t bytes);

  // Records that the whole request has arrived. It still counts, but can no longer be dropped.
  bool complete();

  // Counts a reply, which may be null, plus `overhead` bytes. This call drops the reply only if
  // `may_refuse` is set, which it must not be for the reply to a write.
  bool send(const Reply& reply, std::size_t overhead, bool may_refuse);

  bool is_dropped() const { return is_dropped_; }

 private:
  friend class TransferBudget;

  std::size_t size() const { return own_bytes_ + reply_bytes_; }

  TransferBudget& budget_;
  std::function<void()> on_drop_;
  Time began_;
  std::optional<std::list<Transfer*>::iterator> position_;

  std::size_t own_bytes_ = 0;
  const std::string* reply_ = nullptr;  // Only its address is used.
  std::size_t reply_bytes_ = 0;
  bool may_refuse_ = true;
  std::atomic<bool> is_dropped_ = false;
};

}  // namespace levee::api
