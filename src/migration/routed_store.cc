#include "migration/routed_store.h"

#include <absl/cleanup/cleanup.h>

#include "migration/repair/written_keys.h"

namespace levee::migration {

using messages::ChannelWrites;
using messages::MessageId;
using messages::RowSlice;

namespace {

// While more than this many bytes wait for the secondary, further writes are recorded as missed
// instead.
constexpr std::size_t kMaxPendingBytes = 32 << 20;
constexpr std::size_t kOverheadBytesPerWrite = 16 << 10;

constexpr std::size_t kMaxSamplesRunning = 8;

std::size_t bytes_of(std::span<const ChannelWrites> writes) {
  std::size_t bytes = kOverheadBytesPerWrite;
  for (const ChannelWrites& channel : writes) {
    for (const messages::Row& row : channel.rows) {
      bytes += row.message.size_bytes();
    }
    for (const messages::SideRecord& record : channel.side) {
      bytes += record.size_bytes();
    }
  }
  return bytes;
}

Failure may_have_landed(const Error& cause) {
  return fail(Code::kUnknown, "{}", cause.message);
}

}  // namespace

RoutedStore::RoutedStore(Routing& routing, Journal& journal, const ErasureFilter& erasures,
                         Comparer& comparer, Clock& clock, Metrics& metrics)
    : routing_(routing),
      journal_(journal),
      erasures_(erasures),
      comparer_(comparer),
      clock_(clock),
      missed_writes_(metrics.counter("levee_migration_missed_writes_total",
                                     "Writes that the other store didn't take at once.")),
      sampled_reads_(metrics.counter("levee_migration_sampled_reads_total",
                                     "Live reads that were compared with the other store.")) {}

Task<Result<>> RoutedStore::apply(std::span<const ChannelWrites> writes) {
  StoreRoutePtr route = LEVEE_CO_TRY(co_await routing_.confirmed());

  // The coordinator doesn't wait for writes in flight. One that ends under a newer record than it
  // began with may have been overlooked, so it is repeated under the new route.
  for (bool is_repeat = false;; is_repeat = true) {
    const Result<> written = co_await (route->is_migrating() ? apply_to_both(route, writes)
                                                             : route->primary->apply(writes));
    if (!written) {
      co_return is_repeat ? may_have_landed(written.error()) : written;
    }

    Result<StoreRoutePtr> now = co_await routing_.confirmed();
    if (!now) {
      co_return may_have_landed(now.error());
    }
    if ((*now)->record.epoch() == route->record.epoch()) {
      co_return Result<>();
    }
    route = std::move(*now);
  }
}

Task<Result<>> RoutedStore::apply_to_both(StoreRoutePtr route,
                                          std::span<const ChannelWrites> writes) {
  ++dual_writes_running_;
  const absl::Cleanup count_down = [this] { --dual_writes_running_; };

  const bool needs_both = route->record.needs_both();
  if (needs_both && route->secondary == nullptr) {
    co_return fail(Code::kUnavailable,
                   "messages are changing stores, and this node can't reach both");
  }

  PendingWrite pending{.route = route};
  for (const ChannelWrites& channel : writes) {
    *pending.entry.add_channels() = written_keys_of(channel);
  }

  const Time start = clock_.now();
  pending.slot = LEVEE_CO_TRY(co_await journal_.record_intent(*route, pending.entry));
  if (const Result<> written = co_await route->primary->apply(writes); !written) {
    // Otherwise the intent stays, for a write that may yet land.
    if (written.error().code == Code::kUnavailable) {
      journal_.free_slot(pending.slot);
    } else {
      journal_.abandon_slot(pending.slot);
    }
    co_return written;
  }
  latency_.add(start, clock_.now());

  if (needs_both) {
    const Result<> written = co_await write_secondary(pending, writes);
    co_return written ? written : may_have_landed(written.error());
  }

  const std::size_t bytes = bytes_of(writes);
  if (route->secondary == nullptr || pending_bytes_ > kMaxPendingBytes) {
    co_await record_missed(pending);
  } else {
    pending_bytes_ += bytes;
    scope_.spawn(Loop::current(),
                 write_secondary_later(std::move(pending), {writes.begin(), writes.end()}, bytes));
  }
  co_return Result<>();
}

Task<Result<>> RoutedStore::write_secondary(const PendingWrite& pending,
                                            std::span<const ChannelWrites> writes) {
  const Result<> written = co_await pending.route->secondary->apply(writes);
  if (written) {
    journal_.free_slot(pending.slot);
  } else {
    co_await record_missed(pending);
  }
  co_return written;
}

Task<> RoutedStore::write_secondary_later(PendingWrite pending, std::vector<ChannelWrites> writes,
                                          std::size_t bytes) {
  if (co_await erasures_.take_erased(writes)) {
    std::ignore = co_await write_secondary(pending, writes);
  } else {
    co_await record_missed(pending);
  }
  pending_bytes_ -= bytes;
}

// If this fails too, the write is replayed from its intent.
Task<> RoutedStore::record_missed(const PendingWrite& pending) {
  missed_writes_.Increment();
  if (co_await journal_.record_missed(*pending.route, pending.entry)) {
    journal_.free_slot(pending.slot);
  } else {
    journal_.abandon_slot(pending.slot);
  }
}

template <class Query>
std::invoke_result_t<Query, Store&> RoutedStore::query_primary(Query query) {
  const StoreRoutePtr route = routing_.fresh();
  return route ? query(*route->primary) : query_once_confirmed(std::move(query));
}

template <class Query>
std::invoke_result_t<Query, Store&> RoutedStore::query_once_confirmed(Query query) {
  const StoreRoutePtr route = LEVEE_CO_TRY(co_await routing_.confirmed());
  co_return co_await query(*route->primary);
}

Task<Result<messages::Version>> RoutedStore::high_water(std::string_view channel) {
  return query_primary([=](Store& primary) { return primary.high_water(channel); });
}

Task<Result<MessageId>> RoutedStore::purged_before(std::string_view channel) {
  return query_primary([=](Store& primary) { return primary.purged_before(channel); });
}

Task<Result<std::vector<std::optional<messages::Row>>>> RoutedStore::find(
    std::string_view channel, std::span<const MessageId> ids) {
  return query_primary([=](Store& primary) { return primary.find(channel, ids); });
}

Task<Result<std::vector<std::optional<MessageId>>>> RoutedStore::find_nonces(
    std::string_view channel, std::span<const messages::Nonce> nonces) {
  return query_primary([=](Store& primary) { return primary.find_nonces(channel, nonces); });
}

Task<Result<std::vector<messages::ChangeRecord>>> RoutedStore::read_changes(
    std::string_view channel, messages::Version after, std::size_t limit) {
  return query_primary([=](Store& primary) { return primary.read_changes(channel, after, limit); });
}

Task<Result<std::vector<std::optional<messages::SideRecord>>>> RoutedStore::find_side(
    std::span<const messages::SideKey> keys) {
  return query_primary([=](Store& primary) { return primary.find_side(keys); });
}

Task<Result<messages::SideSlice>> RoutedStore::read_side(messages::SideQuery query) {
  return query_primary(
      [query = std::move(query)](Store& primary) { return primary.read_side(query); });
}

Task<Result<std::vector<std::string>>> RoutedStore::channels(std::string_view after,
                                                             std::size_t limit) {
  return query_primary([=](Store& primary) { return primary.channels(after, limit); });
}

Task<Result<std::vector<std::string>>> RoutedStore::account_channels(std::string_view account,
                                                                     std::string_view after,
                                                                     std::size_t limit) {
  return query_primary(
      [=](Store& primary) { return primary.account_channels(account, after, limit); });
}

Task<Result<RowSlice>> RoutedStore::read(std::string_view channel, messages::RowQuery query) {
  if (routing_.latest()->is_migrating()) {
    return read_and_sample(channel, query);
  }
  return query_primary([=](Store& primary) { return primary.read(channel, query); });
}

Task<Result<RowSlice>> RoutedStore::read_and_sample(std::string_view channel,
                                                    messages::RowQuery query) {
  const StoreRoutePtr route = LEVEE_CO_TRY(co_await routing_.confirmed());

  const Time start = clock_.now();
  RowSlice slice = LEVEE_CO_TRY(co_await route->primary->read(channel, query));
  latency_.add(start, clock_.now());

  const MigrationRecord& record = route->record;
  const bool is_copied = record.stage() == MigrationRecord::STAGE_IDLE ||
                         record.stage() == MigrationRecord::STAGE_VERIFY;
  const bool is_sampled = std::cmp_less(reads_++ % 100, record.pace().sample_percent());
  if (is_copied && is_sampled && route->secondary != nullptr &&
      samples_running_ < kMaxSamplesRunning) {
    ++samples_running_;
    scope_.spawn(Loop::current(), sample(route, std::string(channel), query, slice));
  }
  co_return slice;
}

Task<> RoutedStore::sample(StoreRoutePtr route, std::string channel, messages::RowQuery query,
                           RowSlice answer) {
  if (co_await comparer_.compare_read(*route, channel, query, answer)) {
    sampled_reads_.Increment();
  }
  --samples_running_;
}

}  // namespace levee::migration
