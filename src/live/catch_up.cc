#include "live/catch_up.h"

#include <algorithm>
#include <queue>

namespace levee::live {
namespace {

constexpr std::size_t kChannelsReadAtOnce = 8;
constexpr std::size_t kCatchUpPageBytes = 64 << 10;

// Pages are gathered up to this size before they are merged and sent.
constexpr std::size_t kMergedBytes = 256 << 10;

class CatchUp {
 public:
  CatchUp(Hub& hub, const Listener& listener, Inbox& inbox, Outlet& outlet, Version limit)
      : hub_(hub), listener_(listener), inbox_(inbox), outlet_(outlet), limit_(limit) {}

  Task<Result<std::vector<std::string>>> run(std::vector<std::string_view> channels) {
    for (const std::string_view channel : channels) {
      behind_.emplace(inbox_.find(channel)->position, channel);
    }

    while (!behind_.empty()) {
      LEVEE_CO_TRY(co_await read_some());
      if (behind_.empty() || bytes_ >= kMergedBytes || hub_.memory().is_short()) {
        LEVEE_CO_TRY(co_await send());
      }
    }
    co_return std::move(lost_);
  }

 private:
  using Position = std::pair<Version, std::string_view>;

  struct Found {
    std::string_view channel;
    std::shared_ptr<const Event> event;  // It keeps its page.
  };

  Task<Result<>> read_some() {
    if (listener_.stop.stop_requested()) {
      co_return stream_ended();
    }

    const std::size_t width = hub_.memory().is_short() ? 1 : kChannelsReadAtOnce;
    std::vector<Position> next;
    for (; !behind_.empty() && next.size() < width; behind_.pop()) {
      next.push_back(behind_.top());
    }
    co_return co_await for_each_index(next.size(), width,
                                      [&](std::size_t index) { return read(next[index]); });
  }

  Task<Result<>> read(Position from) {
    const std::string_view channel = from.second;
    const messages::FeedQuery query{.after = messages::Cursor::at(from.first),
                                    .limit = messages::kMaxFeedLimit,
                                    .with_updates = true,
                                    .max_bytes = kCatchUpPageBytes};
    const PagePtr page = LEVEE_CO_TRY(co_await read_for(hub_, listener_, channel, query));
    if (!page) {
      lost_.emplace_back(channel);
      limit_ = std::min(limit_, from.first);  // The client has yet to be told.
      co_return Result<>();
    }

    for (const Event& event : page->events) {
      found_.push_back({channel, {page, &event}});
      bytes_ += event.size_bytes();
    }
    inbox_.find(channel)->position = page->cursor;
    if (!page->caught_up) {
      behind_.emplace(page->cursor, channel);
    }
    co_return Result<>();
  }

  Task<Result<>> send() {
    const Version complete = behind_.empty() ? limit_ : std::min(limit_, behind_.top().first);

    std::ranges::sort(found_, {}, [](const Found& found) { return found.event->version; });
    for (const auto& [channel, event] : found_) {
      outlet_.raise_cursor(std::min(complete, event->version));
      outlet_.add(channel, *event);
    }
    found_ = {};

    const EventMemory::Hold hold(hub_.memory(), std::exchange(bytes_, 0));
    co_return co_await outlet_.flush();
  }

  Hub& hub_;
  const Listener& listener_;
  Inbox& inbox_;
  Outlet& outlet_;
  Version limit_;

  std::priority_queue<Position, std::vector<Position>, std::greater<>> behind_;
  std::vector<Found> found_;
  std::size_t bytes_ = 0;
  std::vector<std::string> lost_;
};

}  // namespace

Task<Result<std::vector<std::string>>> catch_up(Hub& hub, const Listener& listener, Inbox& inbox,
                                                Outlet& outlet,
                                                std::vector<std::string_view> channels,
                                                Version limit) {
  CatchUp reader(hub, listener, inbox, outlet, limit);
  co_return co_await reader.run(std::move(channels));
}

}  // namespace levee::live
