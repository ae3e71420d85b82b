#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>

#include "base/clock.h"
#include "messages/store.h"

namespace levee::messages {

// A store in memory, for the tests of layers that know no engine. It has no nonces, and reads lists
// of side records whole. Its methods are thread-safe.
class MemoryStore final : public LiveStore {
 public:
  MemoryStore(Clock& clock, bool is_shared) : clock_(clock), is_shared_(is_shared) {}

  // The channel's messages, by ID.
  std::map<Version, std::string> history(const std::string& channel);

  // Applies the writes at once.
  void put(const ChannelWrites& writes);

  bool is_shared() const override { return is_shared_; }
  Task<Result<>> apply(std::span<const ChannelWrites> writes) override;
  Task<Result<Version>> high_water(std::string_view channel) override;
  Task<Result<std::vector<std::optional<Row>>>> find(std::string_view channel,
                                                     std::span<const Version> ids) override;
  Task<Result<RowSlice>> read(std::string_view channel, RowQuery query) override;
  Task<Result<std::vector<ChangeRecord>>> read_changes(std::string_view channel, Version after,
                                                       std::size_t limit) override;
  Task<Result<std::vector<std::optional<SideRecord>>>> find_side(
      std::span<const SideKey> keys) override;
  Task<Result<SideSlice>> read_side(SideQuery query) override;
  Task<Result<MessageId>> purged_before(std::string_view channel) override;
  Task<Result<std::vector<std::string>>> account_channels(std::string_view account,
                                                          std::string_view after,
                                                          std::size_t limit) override;

  Task<Result<std::vector<std::optional<Version>>>> find_nonces(
      std::string_view /*channel*/, std::span<const Nonce> /*nonces*/) override {
    co_return unused();
  }
  Task<Result<std::vector<std::string>>> channels(std::string_view /*after*/,
                                                  std::size_t /*limit*/) override {
    co_return unused();
  }

  // How long each write takes before it is visible, and each read of rows after it has looked.
  std::function<Duration()> delay = [] { return Duration(0); };
  std::function<bool()> read_fails = [] { return false; };
  std::function<bool()> side_read_fails = [] { return false; };
  std::atomic<int> row_reads = 0;

 private:
  struct ChannelData {
    std::map<Version, Row> rows;
    std::map<Version, ChangeRecord> changes;
    Version high_water = kBeforeAll;
    MessageId purged_before = kBeforeAll;
  };

  static Failure unused() { return fail(Code::kUnavailable, "not part of these tests"); }
  Task<> pause();
  RowSlice slice_of(std::string_view channel, const RowQuery& query);

  Clock& clock_;
  const bool is_shared_;
  std::mutex mutex_;
  std::map<std::string, ChannelData> channels_;
  std::map<SideKey, SideRecord> side_;
  Version high_water_ = kBeforeAll;
};

}  // namespace levee::messages
