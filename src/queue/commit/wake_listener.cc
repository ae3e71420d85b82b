#include "queue/commit/wake_listener.h"

#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kOwnIdsKept = 128;
constexpr Duration kPauseAfterFailedRead = std::chrono::seconds(1);

}  // namespace

Task<> WakeListener::run(std::stop_token stop) {
  std::optional<WakeLogCounts> seen;

  while (!stop.stop_requested()) {
    WakeLogUpdate update;
    if (!co_await kv_.read([&](kv::Reader& reader) { update = read_wake_logs(reader, seen); })) {
      co_await clock_.sleep(kPauseAfterFailedRead, stop);
      continue;
    }

    seen = std::move(update.counts);
    std::ranges::move(update.notices, std::back_inserter(notices_));
    was_read_.notify_one();
    co_await kv_.watch(keys::wake_key(), std::move(update.wake_value), stop);
  }
}

std::vector<WakeNotice> WakeListener::take_notices() {
  std::erase_if(notices_, [this](const WakeNotice& notice) {
    return std::ranges::find(own_ids_, notice.id) != own_ids_.end();
  });
  return std::exchange(notices_, {});
}

void WakeListener::note_own_notice(std::uint64_t id) {
  own_ids_.push_front(id);
  own_ids_.resize(std::min(own_ids_.size(), kOwnIdsKept));
}

}  // namespace levee::queue
