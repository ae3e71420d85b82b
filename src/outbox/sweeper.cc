#include "outbox/sweeper.h"

#include "base/offload.h"
#include "base/run_bounded.h"

namespace levee::outbox {
namespace {

constexpr Duration kSweepEvery = std::chrono::seconds(30);
constexpr Duration kRetrySweepAfter = std::chrono::seconds(1);
constexpr std::size_t kConcurrentVisits = 16;
constexpr std::size_t kItemsPerRead = 250;

std::vector<Result<EntryPtr>> unpack_all(std::string_view channel,
                                         std::vector<messages::OutboxEntry> entries) {
  std::vector<Result<EntryPtr>> unpacked;
  unpacked.reserve(entries.size());
  for (messages::OutboxEntry& entry : entries) {
    unpacked.push_back(unpack(channel, std::move(entry)));
  }
  return unpacked;
}

}  // namespace

Sweeper::Sweeper(const Context& context, Backlog& backlog, Scope& scope)
    : context_(context),
      backlog_(backlog),
      stop_(scope.token()),
      failures_("sweep", context.clock, context.metrics),
      damaged_entries_("decode", context.clock, context.metrics) {
  scope.spawn(context.home, keep_sweeping());
}

void Sweeper::sweep_soon() {
  is_wanted_ = true;
  wanted_.notify_all();
}

Task<> Sweeper::keep_sweeping() {
  co_await continue_as(relay_tenant());

  while (!stop_.stop_requested()) {
    is_wanted_ = false;
    has_failed_ = false;
    backlog_.begin_sweep();
    backlog_.keep_only(context_.owns);
    note_failure(co_await sweep());

    if (has_failed_) {
      co_await context_.clock.sleep(kRetrySweepAfter, stop_);
    } else if (!is_wanted_) {
      co_await wanted_.wait_for(context_.clock, kSweepEvery, stop_);
    }
  }
}

Task<Result<>> Sweeper::sweep() {
  for (std::optional<std::string> after = ""; after && !stop_.stop_requested();) {
    const messages::ListQuery query{.after = *after, .limit = kItemsPerRead};
    auto page = LEVEE_CO_TRY(co_await context_.messages.unfinished_channels(query));
    after = std::move(page.cursor);

    std::vector<Task<Result<>>> visits;
    for (std::string& channel : page.items) {
      if (context_.owns(channel)) {
        visits.push_back(visit(std::move(channel)));
      }
    }
    LEVEE_CO_TRY(co_await run_bounded(std::move(visits), kConcurrentVisits));
  }
  co_return Result<>();
}

// It never fails, so that one channel can't keep the sweep from the others.
Task<Result<>> Sweeper::visit(std::string channel) {
  if (!stop_.stop_requested()) {
    note_failure(co_await load_outbox(channel));
  }
  co_return Result<>();
}

// It stops where the backlog is full, so a long outbox isn't read again whole for each refill.
Task<Result<>> Sweeper::load_outbox(const std::string& channel) {
  const bool has_entries = LEVEE_CO_TRY(co_await context_.messages.finish(channel));
  if (!has_entries) {
    co_return Result<>();
  }

  for (std::optional<std::string> after = ""; after && !stop_.stop_requested();) {
    const messages::ListQuery query{.after = *after, .limit = kItemsPerRead};
    auto page = LEVEE_CO_TRY(co_await context_.messages.read_outbox(channel, query));
    after = std::move(page.cursor);

    if (!co_await load_page(channel, std::move(page.items))) {
      break;
    }
  }
  co_return Result<>();
}

Task<bool> Sweeper::load_page(const std::string& channel,
                              std::vector<messages::OutboxEntry> entries) {
  std::erase_if(entries, [&](const messages::OutboxEntry& entry) {
    return backlog_.holds(channel, entry.version);
  });

  std::size_t bytes = 0;
  for (const messages::OutboxEntry& entry : entries) {
    bytes += entry.jobs.size();
  }
  std::vector<Result<EntryPtr>> unpacked =
      co_await offload(bytes, [&] { return unpack_all(channel, std::move(entries)); });

  bool has_added = false;
  bool has_left_out = false;
  for (Result<EntryPtr>& entry : unpacked) {
    if (!entry) {
      damaged_entries_.record(entry.error());
    } else if (backlog_.add(std::move(*entry), Backlog::Source::kSweep)) {
      has_added = true;
    } else {
      has_left_out = true;
    }
  }
  co_return has_added || !has_left_out;
}

void Sweeper::note_failure(const Result<>& result) {
  if (!result) {
    has_failed_ = true;
    failures_.record(result.error());
  }
}

}  // namespace levee::outbox
