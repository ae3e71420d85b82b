#pragma once

#include <atomic>

#include "base/scope.h"
#include "migration/repair/comparer.h"
#include "migration/live_latency.h"

namespace levee::migration {

// The store that the message service sees. Reads go to whichever store is the truth; during a
// migration writes go to both.
//
// A write is acknowledged once the truth has it, and the mirror gets it in the background, so a
// slow or absent mirror holds up nobody. The journal makes sure that it gets there in the end.
class RoutedStore final : public messages::LiveStore {
 public:
  RoutedStore(Routing& routing, Journal& journal, Comparer& comparer, Clock& clock,
              Metrics& metrics);

  // Blocks until the background writes have ended, so the loops must still be running.
  void stop() { scope_.stop(); }

  const LiveLatency& latency() const { return latency_; }

  // Whether a write may still be on its way to the other store of a migration.
  bool has_dual_writes() const { return dual_writes_running_ > 0 || bytes_owed_ > 0; }

  bool is_shared() const override { return routing_.latest()->truth->is_shared(); }

  Task<Result<std::optional<std::chrono::hours>>> bucket_width() override {
    return routing_.latest()->truth->bucket_width();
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
  Task<Result<std::vector<std::string>>> channels(std::string_view after,
                                                  std::size_t limit) override;

 private:
  // A write that the truth has, and the mirror may not.
  struct Owed {
    RoutePtr route;
    v1::Footprints footprints;
    std::size_t slot = 0;
  };

  // Gives what `ask` makes of the truth.
  template <class Ask>
  std::invoke_result_t<Ask, Store&> from_truth(Ask ask);
  template <class Ask>
  std::invoke_result_t<Ask, Store&> once_confirmed(Ask ask);

  Task<Result<>> apply_to_both(RoutePtr route, std::span<const messages::ChannelWrites> writes);
  Task<Result<>> pay(const Owed& owed, std::span<const messages::ChannelWrites> writes);
  Task<> pay_later(Owed owed, std::vector<messages::ChannelWrites> writes, std::size_t bytes);
  Task<> note_missed(const Owed& owed);

  Task<Result<messages::RowSlice>> read_and_watch(std::string_view channel,
                                                  messages::RowQuery query);
  Task<> sample(RoutePtr route, std::string channel, messages::RowQuery query,
                messages::RowSlice answer);

  Routing& routing_;
  Journal& journal_;
  Comparer& comparer_;
  Clock& clock_;
  Counter& missed_writes_;
  Counter& sampled_reads_;

  LiveLatency latency_;
  std::atomic<std::size_t> dual_writes_running_ = 0;
  std::atomic<std::size_t> bytes_owed_ = 0;
  std::atomic<std::size_t> reads_ = 0;
  std::atomic<std::size_t> samples_running_ = 0;
  Scope scope_;
};

}  // namespace levee::migration
