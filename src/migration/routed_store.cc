#include "migration/routed_store.h"

#include <absl/cleanup/cleanup.h>

#include "migration/repair/written_keys.h"

namespace levee::migration {

using messages::ChannelWrites;
using messages::MessageId;
using messages::RowSlice;

namespace {

// Past this much waiting for the mirror, writes are noted as missed instead.
constexpr std::size_t kMaxBytesOwed = 32 << 20;
constexpr std::size_t kOwedBytesPerWrite = 16 << 10;

constexpr std::size_t kMaxSamplesRunning = 8;

std::size_t bytes_of(std::span<const ChannelWrites> writes) {
  std::size_t bytes = kOwedBytesPerWrite;
  for (const ChannelWrites& channel : writes) {
    for (const messages::Row& row : channel.rows) {
      bytes += row.message.size_bytes();
    }
  }
  return bytes;
}

Failure may_have_landed(const Error& cause) {
  return fail(Code::kUnknown, "{}", cause.message);
}

}  // namespace

RoutedStore::RoutedStore(Routing& routing, Journal& journal, Comparer& comparer, Clock& clock,
                         Metrics& metrics)
    : routing_(routing),
      journal_(journal),
      comparer_(comparer),
      clock_(clock),
      missed_writes_(metrics.counter("levee_migration_missed_writes_total",
                                     "Writes that the other store didn't take at once.")),
      sampled_reads_(metrics.counter("levee_migration_sampled_reads_total",
                                     "Live reads that were compared with the other store.")) {}

Task<Result<>> RoutedStore::apply(std::span<const ChannelWrites> writes) {
  RoutePtr route = LEVEE_CO_TRY(co_await routing_.confirmed());

  // The coordinator doesn't wait for writes in flight. One that ends under a newer record than it
  // began with may have been overlooked, so it is made again by the new rules.
  for (bool is_repeat = false;; is_repeat = true) {
    const Result<> written = co_await (route->is_migrating() ? apply_to_both(route, writes)
                                                             : route->truth->apply(writes));
    if (!written) {
      co_return is_repeat ? may_have_landed(written.error()) : written;
    }

    Result<RoutePtr> now = co_await routing_.confirmed();
    if (!now) {
      co_return may_have_landed(now.error());
    }
    if ((*now)->record.epoch() == route->record.epoch()) {
      co_return Result<>();
    }
    route = std::move(*now);
  }
}

Task<Result<>> RoutedStore::apply_to_both(RoutePtr route, std::span<const ChannelWrites> writes) {
  ++dual_writes_running_;
  const absl::Cleanup count_down = [this] { --dual_writes_running_; };

  const bool needs_both = route->record.needs_both();
  if (needs_both && route->mirror == nullptr) {
    co_return fail(Code::kUnavailable,
                   "messages are changing stores, and this node can't reach both");
  }

  Owed owed{.route = route};
  for (const ChannelWrites& channel : writes) {
    *owed.footprints.add_channels() = footprint_of(channel);
  }

  const Time start = clock_.now();
  owed.slot = LEVEE_CO_TRY(co_await journal_.note_intent(*route, owed.footprints));
  if (const Result<> written = co_await route->truth->apply(writes); !written) {
    // Otherwise the intent stays, for a write that may yet land.
    if (written.error().code == Code::kUnavailable) {
      journal_.free_slot(owed.slot);
    }
    co_return written;
  }
  latency_.add(start, clock_.now());

  if (needs_both) {
    const Result<> paid = co_await pay(owed, writes);
    co_return paid ? paid : may_have_landed(paid.error());
  }

  const std::size_t bytes = bytes_of(writes);
  if (route->mirror == nullptr || bytes_owed_ > kMaxBytesOwed) {
    co_await note_missed(owed);
  } else {
    bytes_owed_ += bytes;
    scope_.spawn(Loop::current(),
                 pay_later(std::move(owed), {writes.begin(), writes.end()}, bytes));
  }
  co_return Result<>();
}

Task<Result<>> RoutedStore::pay(const Owed& owed, std::span<const ChannelWrites> writes) {
  const Result<> written = co_await owed.route->mirror->apply(writes);
  if (written) {
    journal_.free_slot(owed.slot);
  } else {
    co_await note_missed(owed);
  }
  co_return written;
}

Task<> RoutedStore::pay_later(Owed owed, std::vector<ChannelWrites> writes, std::size_t bytes) {
  std::ignore = co_await pay(owed, writes);
  bytes_owed_ -= bytes;
}

// If even this fails, the slot is never freed, and the intent does its work.
Task<> RoutedStore::note_missed(const Owed& owed) {
  missed_writes_.Increment();
  if (co_await journal_.note_missed(*owed.route, owed.footprints)) {
    journal_.free_slot(owed.slot);
  }
}

template <class Ask>
std::invoke_result_t<Ask, Store&> RoutedStore::from_truth(Ask ask) {
  const RoutePtr route = routing_.fresh();
  return route ? ask(*route->truth) : once_confirmed(ask);
}

template <class Ask>
std::invoke_result_t<Ask, Store&> RoutedStore::once_confirmed(Ask ask) {
  const RoutePtr route = LEVEE_CO_TRY(co_await routing_.confirmed());
  co_return co_await ask(*route->truth);
}

Task<Result<messages::Version>> RoutedStore::high_water(std::string_view channel) {
  return from_truth([=](Store& truth) { return truth.high_water(channel); });
}

Task<Result<MessageId>> RoutedStore::purged_before(std::string_view channel) {
  return from_truth([=](Store& truth) { return truth.purged_before(channel); });
}

Task<Result<std::vector<std::optional<messages::Row>>>> RoutedStore::find(
    std::string_view channel, std::span<const MessageId> ids) {
  return from_truth([=](Store& truth) { return truth.find(channel, ids); });
}

Task<Result<std::vector<std::optional<MessageId>>>> RoutedStore::find_nonces(
    std::string_view channel, std::span<const messages::Nonce> nonces) {
  return from_truth([=](Store& truth) { return truth.find_nonces(channel, nonces); });
}

Task<Result<std::vector<messages::ChangeRecord>>> RoutedStore::read_changes(
    std::string_view channel, messages::Version after, std::size_t limit) {
  return from_truth([=](Store& truth) { return truth.read_changes(channel, after, limit); });
}

Task<Result<std::vector<std::string>>> RoutedStore::channels(std::string_view after,
                                                             std::size_t limit) {
  return from_truth([=](Store& truth) { return truth.channels(after, limit); });
}

Task<Result<RowSlice>> RoutedStore::read(std::string_view channel, messages::RowQuery query) {
  if (routing_.latest()->is_migrating()) {
    return read_and_watch(channel, query);
  }
  return from_truth([=](Store& truth) { return truth.read(channel, query); });
}

Task<Result<RowSlice>> RoutedStore::read_and_watch(std::string_view channel,
                                                   messages::RowQuery query) {
  const RoutePtr route = LEVEE_CO_TRY(co_await routing_.confirmed());

  const Time start = clock_.now();
  RowSlice slice = LEVEE_CO_TRY(co_await route->truth->read(channel, query));
  latency_.add(start, clock_.now());

  const Record& record = route->record;
  const bool is_copied =
      record.stage() == Record::STAGE_IDLE || record.stage() == Record::STAGE_VERIFY;
  const bool is_drawn = std::cmp_less(reads_++ % 100, record.pace().sample_percent());
  if (is_copied && is_drawn && route->mirror != nullptr && samples_running_ < kMaxSamplesRunning) {
    ++samples_running_;
    scope_.spawn(Loop::current(), sample(route, std::string(channel), query, slice));
  }
  co_return slice;
}

Task<> RoutedStore::sample(RoutePtr route, std::string channel, messages::RowQuery query,
                           RowSlice answer) {
  if (co_await comparer_.compare_read(*route, channel, query, answer)) {
    sampled_reads_.Increment();
  }
  --samples_running_;
}

}  // namespace levee::migration
