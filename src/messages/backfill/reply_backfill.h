#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "messages/ownership.h"
#include "messages/write.h"

namespace levee::messages {

// Lists and counts the replies that a store had before its upgrade, while the store is in use.
//
// It reads a channel's rows outside the turn, and hands the replies' IDs to a turn, which checks
// them again. Its progress is stored for each channel, so any node can go on after a restart.
class ReplyBackfill {
 public:
  struct Context {
    LiveStore& store;
    Clock& clock;
    std::function<Task<WriteResult>(std::string_view channel, Write write)> write;
    OwnsChannel owns;
    std::stop_token stop;
  };

  explicit ReplyBackfill(Context context) : context_(std::move(context)) {}

  // See Service::count_old_replies.
  Task<> run();

 private:
  // These return whether all that they cover is counted, by this node or by others.
  Task<Result<bool>> count_store();
  Task<Result<bool>> count_channels(const std::vector<std::string>& channels);

  Task<Result<>> count_channel(std::string_view channel, MessageId counted_through);

  const Context context_;
  bool has_begun_ = false;

  // Every channel up to this one, in the store's order, is counted.
  std::string last_counted_channel_;
};

}  // namespace levee::messages
