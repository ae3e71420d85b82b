#include "outbox/settler.h"

#include "base/run_bounded.h"

namespace levee::outbox {
namespace {

constexpr Duration kSettleEvery = std::chrono::seconds(1);
constexpr std::size_t kConcurrentSettlements = 128;

// A channel can then spread a long list over several turns.
constexpr std::size_t kEntriesPerWrite = 250;
constexpr std::size_t kBytesPerSettlement = 256 << 10;

struct Settlement {
  std::vector<messages::Write> writes;
  std::vector<EntryPtr> removed;
};

Settlement settlement_of(const std::vector<EntryPtr>& entries) {
  Settlement settlement;
  messages::SettleJobs write;
  std::size_t bytes = 0;

  for (const EntryPtr& entry : entries) {
    const messages::OutboxEntry& remainder = write.entries.emplace_back(entry->remainder());
    bytes += remainder.jobs.size();
    if (remainder.jobs.empty()) {
      settlement.removed.push_back(entry);
    }

    if (write.entries.size() == kEntriesPerWrite || bytes >= kBytesPerSettlement ||
        entry == entries.back()) {
      settlement.writes.emplace_back(std::exchange(write, {}));
      bytes = 0;
    }
  }
  return settlement;
}

Task<Result<>> write_all(messages::Service& service, std::string_view channel,
                         std::vector<messages::Write> writes) {
  const auto results = LEVEE_CO_TRY(co_await service.write(channel, std::move(writes)));
  for (const messages::WriteResult& result : results) {
    LEVEE_CO_TRY(result);
  }
  co_return Result<>();
}

}  // namespace

Settler::Settler(const Context& context, Backlog& backlog, Scope& scope)
    : context_(context),
      backlog_(backlog),
      stop_(scope.token()),
      failures_("settle", context.clock, context.metrics) {
  scope.spawn(context.home, keep_settling());
}

Task<> Settler::keep_settling() {
  co_await continue_as(relay_tenant());

  for (bool is_last = false; !is_last;) {
    co_await context_.clock.sleep(kSettleEvery, stop_);
    is_last = stop_.stop_requested();

    std::vector<Task<Result<>>> tasks;
    for (std::string& channel : backlog_.changed_channels()) {
      tasks.push_back(settle(std::move(channel)));
    }
    if (!co_await run_bounded(std::move(tasks), kConcurrentSettlements)) {
      co_return;
    }
  }
}

// It fails only after a stop, which should not wait for every channel of a store that is down.
Task<Result<>> Settler::settle(std::string channel) {
  const std::vector<EntryPtr> entries =
      context_.owns(channel) ? backlog_.take_changed(channel) : std::vector<EntryPtr>();
  if (entries.empty()) {
    co_return Result<>();
  }

  Settlement settlement = settlement_of(entries);
  const Result<> written =
      co_await write_all(context_.messages, channel, std::move(settlement.writes));
  if (written) {
    for (const EntryPtr& entry : settlement.removed) {
      backlog_.erase(entry);
    }
    co_return Result<>();
  }

  failures_.record(written.error());
  for (const EntryPtr& entry : entries) {
    backlog_.mark_changed(entry);
  }
  co_return stop_.stop_requested() ? written : Result<>();
}

}  // namespace levee::outbox
