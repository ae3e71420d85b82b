#include "messages/backfill/reply_backfill.h"

#include <spdlog/spdlog.h>

#include "base/run_bounded.h"
#include "messages/chat/side_reads.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

constexpr std::size_t kChannelsListedTogether = 256;
constexpr std::size_t kChannelsCountedAtOnce = 16;
constexpr std::size_t kRowsSearchedTogether = 1000;
constexpr Duration kPauseBetweenPasses = std::chrono::seconds(1);

}  // namespace

Task<> ReplyBackfill::run() {
  std::string last_failure;
  while (!context_.stop.stop_requested()) {
    const Result<bool> is_counted = co_await count_store();
    if (is_counted && *is_counted) {
      if (has_begun_) {
        spdlog::info("The replies from before the upgrade are counted");
      }
      co_return;
    }

    if (!is_counted && is_counted.error().message != last_failure &&
        !context_.stop.stop_requested()) {
      last_failure = is_counted.error().message;
      spdlog::warn("Counting the replies from before the upgrade will be retried: {}",
                   last_failure);
    }
    co_await context_.clock.sleep(kPauseBetweenPasses, context_.stop);
  }
}

Task<Result<bool>> ReplyBackfill::count_store() {
  LiveStore& store = context_.store;
  SideRecord uncounted = uncounted_replies_record();
  if (!LEVEE_CO_TRY(co_await find_value(store, uncounted.key))) {
    co_return true;
  }
  if (!std::exchange(has_begun_, true)) {
    spdlog::info("Counting the replies from before the upgrade; until then, old threads lack some");
  }

  bool is_counted = true;
  std::string after = last_counted_channel_;
  for (bool has_more = true; has_more;) {
    const auto channels = LEVEE_CO_TRY(co_await store.channels(after, kChannelsListedTogether));
    is_counted = LEVEE_CO_TRY(co_await count_channels(channels)) && is_counted;

    has_more = channels.size() == kChannelsListedTogether;
    if (has_more) {
      after = channels.back();
    }
    if (is_counted) {
      last_counted_channel_ = after;
    }
  }

  if (is_counted) {
    uncounted.value.reset();
    const ChannelWrites removal{.channel = uncounted.key.list.scope, .side = {uncounted}};
    LEVEE_CO_TRY(co_await store.apply({&removal, 1}));
  }
  co_return is_counted;
}

Task<Result<bool>> ReplyBackfill::count_channels(const std::vector<std::string>& channels) {
  if (context_.stop.stop_requested()) {
    co_return fail(Code::kUnavailable, "the node is stopping");
  }

  std::vector<SideKey> keys;
  keys.reserve(channels.size());
  for (const std::string& channel : channels) {
    keys.push_back(replies_counted_key(channel));
  }
  const auto progress = LEVEE_CO_TRY(co_await find_records(context_.store, std::move(keys)));

  bool is_left_to_others = false;
  std::vector<Task<Result<>>> counts;
  for (std::size_t index = 0; index < channels.size(); ++index) {
    const std::optional<SideRecord>& record = progress[index];
    const MessageId through = record && record->value ? *decode_id(*record->value) : kBeforeAll;

    if (through != kAfterAll && context_.owns(channels[index])) {
      counts.push_back(count_channel(channels[index], through));
    } else if (through != kAfterAll) {
      is_left_to_others = true;
    }
  }

  if (!counts.empty()) {
    LEVEE_CO_TRY(co_await run_bounded(std::move(counts), kChannelsCountedAtOnce));
  }
  co_return !is_left_to_others;
}

Task<Result<>> ReplyBackfill::count_channel(std::string_view channel, MessageId counted_through) {
  while (counted_through != kAfterAll) {
    if (context_.stop.stop_requested()) {
      co_return fail(Code::kUnavailable, "the node is stopping");
    }

    const RowQuery query{.oldest = successor(counted_through),
                         .order = Order::kOldestFirst,
                         .limit = kRowsSearchedTogether};
    const RowSlice slice = LEVEE_CO_TRY(co_await context_.store.read(channel, query));
    counted_through = slice.stopped_at.value_or(kAfterAll);

    CountReplies replies{.through = counted_through};
    for (const Row& row : slice.rows) {
      if (row.message.reply_to) {
        replies.ids.push_back(row.message.id);
      }
    }

    if (replies.ids.empty() && counted_through != kAfterAll) {
      co_await yield();
    } else {
      LEVEE_CO_TRY(co_await context_.write(channel, std::move(replies)));
    }
  }
  co_return Result<>();
}

}  // namespace levee::messages
