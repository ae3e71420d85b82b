#pragma once

#include <functional>
#include <map>

#include "base/clock.h"
#include "messages/store.h"

namespace levee::live {

// A store in memory, for tests that run every loop on one thread. It has no purges and no nonces.
class MemoryStore final : public messages::LiveStore {
 public:
  using Version = messages::Version;

  MemoryStore(Clock& clock, bool is_shared) : clock_(clock), is_shared_(is_shared) {}

  // The channel's messages, by ID.
  std::map<Version, std::string> history(const std::string& channel);

  // Applies the writes at once.
  void put(const messages::ChannelWrites& writes);

  bool is_shared() const override { return is_shared_; }
  Task<Result<>> apply(std::span<const messages::ChannelWrites> writes) override;
  Task<Result<Version>> high_water(std::string_view channel) override;
  Task<Result<std::vector<std::optional<messages::Row>>>> find(
      std::string_view channel, std::span<const Version> ids) override;
  Task<Result<messages::RowSlice>> read(std::string_view channel,
                                        messages::RowQuery query) override;
  Task<Result<std::vector<messages::ChangeRecord>>> read_changes(std::string_view channel,
                                                                 Version after,
                                                                 std::size_t limit) override;
  Task<Result<std::vector<std::optional<messages::SideRecord>>>> find_side(
      std::span<const messages::SideKey> keys) override;
  Task<Result<messages::SideSlice>> read_side(messages::SideQuery query) override;

  Task<Result<Version>> purged_before(std::string_view /*channel*/) override {
    co_return messages::kBeforeAll;
  }
  Task<Result<std::vector<std::optional<Version>>>> find_nonces(
      std::string_view /*channel*/, std::span<const messages::Nonce> /*nonces*/) override {
    co_return unused();
  }
  Task<Result<std::vector<std::string>>> channels(std::string_view /*after*/,
                                                  std::size_t /*limit*/) override {
    co_return unused();
  }
  Task<Result<std::vector<std::string>>> account_channels(std::string_view /*account*/,
                                                          std::string_view /*after*/,
                                                          std::size_t /*limit*/) override {
    co_return unused();
  }

  // How long each write takes before it is visible, and each read of rows after it has looked.
  std::function<Duration()> delay = [] { return Duration(0); };
  std::function<bool()> read_fails = [] { return false; };
  std::function<bool()> side_read_fails = [] { return false; };
  int row_reads = 0;

 private:
  struct ChannelData {
    std::map<Version, messages::Row> rows;
    std::map<Version, messages::ChangeRecord> changes;
    Version high_water = messages::kBeforeAll;
  };

  static Failure unused() { return fail(Code::kUnavailable, "not part of these tests"); }
  Task<> pause();

  Clock& clock_;
  const bool is_shared_;
  std::map<std::string, ChannelData> channels_;
  std::map<messages::SideKey, messages::SideRecord> side_;
  Version high_water_ = messages::kBeforeAll;
};

}  // namespace levee::live
