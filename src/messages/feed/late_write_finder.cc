#include "messages/feed/late_write_finder.h"

#include "messages/feed/feed.h"

namespace levee::messages {
namespace {

constexpr Duration kLeastCheckInterval = std::chrono::seconds(1);
constexpr Duration kIdleWatchKept = std::chrono::minutes(10);

ChangeRecord record_of(const Change& change) {
  switch (change.type) {
    case Change::Type::kSent:
    case Change::Type::kEdited:
      return {.kind = ChangeRecord::Kind::kEdited, .id = change.message.id};
    case Change::Type::kDeleted:
      return {.kind = ChangeRecord::Kind::kDeleted, .id = change.id};
    case Change::Type::kPurged:
      return {.kind = ChangeRecord::Kind::kPurged, .id = change.id};
    case Change::Type::kUpdated:
      return {.kind = ChangeRecord::Kind::kUpdated, .id = change.message.id};
  }
  std::unreachable();
}

}  // namespace

Task<Result<>> LateWriteFinder::check(Channel& channel, Version cursor) {
  if (ownership_ == nullptr) {
    co_return Result<>();
  }

  for (const InDoubtPeriod& period : ownership_->in_doubt_periods_at(time_of(cursor))) {
    const Time now = clock_.now();
    const Watch unchecked{.started = now, .next_check = now};
    Watch& watch = watches_.try_emplace({channel.name(), period}, unchecked).first->second;
    watch.last_used = now;

    if (!watch.is_checking && watch.next_check <= now) {
      LEVEE_CO_TRY(co_await check_now(channel, period, watch));
    }
  }
  co_return Result<>();
}

Task<Result<>> LateWriteFinder::check_now(Channel& channel, const InDoubtPeriod& period,
                                          Watch& watch) {
  const Time now = clock_.now();

  watch.is_checking = true;
  const Result<> checked = co_await republish_new(channel, period, watch);
  watch.is_checking = false;

  if (checked && now >= period.watched_until) {
    watch.next_check = Time::max();
    watch.republished.clear();
  } else if (checked) {
    const Duration interval = std::max(kLeastCheckInterval, (now - watch.started) / 2);
    watch.next_check = std::min(now + interval, period.watched_until);
  }
  co_return checked;
}

// An import's records don't show whether its rows have landed, so only the last check repeats them.
Task<Result<>> LateWriteFinder::republish_new(Channel& channel, const InDoubtPeriod& period,
                                              Watch& watch) {
  FeedWindow window{.after = predecessor(first_id_at(period.from)),
                    .horizon = last_id_at(period.to),
                    .limit = kMaxFeedLimit,
                    .with_imports = clock_.now() >= period.watched_until};

  for (bool has_more = true; has_more;) {
    Semaphore::Permit slot = LEVEE_CO_TRY(co_await channel.begin_read());
    const Feed feed = LEVEE_CO_TRY(co_await read_feed(store_, channel.name(), window));
    slot.reset();

    Republish republish;
    std::set<std::pair<Version, Version>> found;
    const auto add_if_new = [&](const ChangeRecord& record, std::pair<Version, Version> state) {
      if (node_of(state.first) == period.node_id && !watch.republished.contains(state)) {
        republish.changes.push_back(record);
        found.insert(state);
      }
    };
    for (const Change& change : feed.changes) {
      add_if_new(record_of(change), {change.version, change.message.version});
    }
    for (const ChangeRecord& record : feed.imports) {
      add_if_new(record, {record.version, Version{}});
    }

    if (!found.empty()) {
      const auto written = co_await channel.write({std::move(republish)});
      if (!written) {
        co_return fail(Code::kUnavailable, "{}", written.error().message);
      }
      watch.republished.merge(found);
    }

    window.after = feed.cursor;
    has_more = !feed.caught_up;
  }
  co_return Result<>();
}

void LateWriteFinder::forget_idle() {
  const Time oldest_kept = clock_.now() - kIdleWatchKept;
  std::erase_if(watches_, [&](const auto& entry) {
    return !entry.second.is_checking && entry.second.last_used < oldest_kept;
  });
}

}  // namespace levee::messages
