#pragma once

#include <atomic>

#include "base/scope.h"
#include "migration/live_latency.h"
#include "migration/repair/comparer.h"

namespace levee::migration {

// The store that the message service sees. Reads go to whichever store is the primary; during a
// migration writes go to both.
//
// A write is acknowledged once the primary has it, and the secondary gets it in the background, so
// a slow or absent secondary holds up nobody. The journal makes sure that the write reaches the
// secondary in the end.
class RoutedStore final : public messages::LiveStore {
 public:
  RoutedStore(Routing& routing, Journal& journal, const ErasureFilter& erasures, Comparer& comparer,
              Clock& clock, Metrics& metrics);

  // Blocks until the background writes have ended, so the loops must still be running.
  void stop() { scope_.stop(); }

  const LiveLatency& latency() const { return latency_; }

  // Whether a write may still be on its way to the other store of a migration.
  bool has_dual_writes() const { return dual_writes_running_ > 0 || pending_bytes_ > 0; }

  bool is_shared() const override { return routing_.latest()->primary->is_shared(); }

  Task<Result<std::optional<std::chrono::hours>>> bucket_width() override {
    return routing_.latest()->primary->bucket_width();
  }

  Task<Result<>> apply(std::span<const messages::ChannelWrites> writes) override;
  Task<Result<messages::Version>> high_water(std::string_view channel) override;
  Task<Result<messages::MessageId>> purged_before(std::string_view channel) override;
  Task<Result<std::vector<std::optional<messages::Row>>>> find(
      std::string_view channel, std::span<const messages::MessageId> ids) override;
  Task<Result<std::vector<std::optional<messages::MessageId>>>> find_nonces(
      std::string_view channel, std::span<const messages::Nonce> nonces) override;
  Task<Result<messages::RowSlice>> read(std::string_view channel,
                                        messages::RowQuery query) override;
  Task<Result<std::vector<messages::ChangeRecord>>> read_changes(std::string_view channel,
                                                                 messages::Version after,
                                                                 std::size_t limit) override;
  Task<Result<std::vector<std::optional<messages::SideRecord>>>> find_side(
      std::span<const messages::SideKey> keys) override;
  Task<Result<messages::SideSlice>> read_side(messages::SideQuery query) override;
  Task<Result<std::vector<std::string>>> channels(std::string_view after,
                                                  std::size_t limit) override;
  Task<Result<std::vector<std::string>>> account_channels(std::string_view account,
                                                          std::string_view after,
                                                          std::size_t limit) override;

 private:
  // A write that the primary has, and the secondary may not.
  struct PendingWrite {
    StoreRoutePtr route;
    v1::JournalEntry entry;
    std::size_t slot = 0;
  };

  // Calls `query` with the primary, after confirming the route if its lease has expired.
  template <class Query>
  std::invoke_result_t<Query, Store&> query_primary(Query query);
  template <class Query>
  std::invoke_result_t<Query, Store&> query_once_confirmed(Query query);

  Task<Result<>> apply_to_both(StoreRoutePtr route,
                               std::span<const messages::ChannelWrites> writes);
  Task<Result<>> write_secondary(const PendingWrite& pending,
                                 std::span<const messages::ChannelWrites> writes);
  Task<> write_secondary_later(PendingWrite pending, std::vector<messages::ChannelWrites> writes,
                               std::size_t bytes);
  Task<> record_missed(const PendingWrite& pending);

  Task<Result<messages::RowSlice>> read_and_sample(std::string_view channel,
                                                   messages::RowQuery query);
  Task<> sample(StoreRoutePtr route, std::string channel, messages::RowQuery query,
                messages::RowSlice answer);

  Routing& routing_;
  Journal& journal_;
  const ErasureFilter& erasures_;
  Comparer& comparer_;
  Clock& clock_;
  Counter& missed_writes_;
  Counter& sampled_reads_;

  LiveLatency latency_;
  std::atomic<std::size_t> dual_writes_running_ = 0;
  std::atomic<std::size_t> pending_bytes_ = 0;
  std::atomic<std::size_t> reads_ = 0;
  std::atomic<std::size_t> samples_running_ = 0;
  Scope scope_;
};

}  // namespace levee::migration
