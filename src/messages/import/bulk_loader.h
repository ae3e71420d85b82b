#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "base/signal.h"
#include "messages/store.h"

namespace levee::messages {

// A write buffer for an import that is a store's only user. It buffers rows, and loads them in long
// runs while it collects the next run. An engine takes such runs much faster, if the channels
// arrive in order. Two runs that share no channel load at once, so that one is encoded while the
// other waits for the disk.
//
// Reads see every row. But unlike any other store, this one has made a write durable only once
// `flush` has succeeded. After a load has failed, no further load begins. It belongs to one loop.
//
// Side records are stored at once, ahead of their rows. So an import that is cut short may have
// listed replies that it never stored. Repeating it stores them, and counts none twice.
class BulkLoader final : public LiveStore {
 public:
  static constexpr std::size_t kDefaultRunBytes = 48 << 20;

  explicit BulkLoader(MessageStore& store, std::size_t run_bytes = kDefaultRunBytes)
      : store_(store), run_bytes_(run_bytes) {}

  // Loads all buffered rows. It must have returned before this is destroyed.
  Task<Result<>> flush();

  bool is_shared() const override { return false; }

  Task<Result<>> apply(std::span<const ChannelWrites> writes) override;
  Task<Result<RowSlice>> read(std::string_view channel, RowQuery query) override;
  Task<Result<Version>> high_water(std::string_view channel) override;

  Task<Result<MessageId>> purged_before(std::string_view channel) override {
    return store_.purged_before(channel);
  }
  Task<Result<std::vector<std::optional<Row>>>> find(std::string_view channel,
                                                     std::span<const MessageId> ids) override {
    return after_flush(store_.find(channel, ids));
  }
  Task<Result<std::vector<std::optional<MessageId>>>> find_nonces(
      std::string_view channel, std::span<const Nonce> nonces) override {
    return store_.find_nonces(channel, nonces);
  }
  Task<Result<std::vector<ChangeRecord>>> read_changes(std::string_view channel, Version after,
                                                       std::size_t limit) override {
    return after_flush(store_.read_changes(channel, after, limit));
  }
  Task<Result<std::vector<std::string>>> channels(std::string_view after,
                                                  std::size_t limit) override {
    return after_flush(store_.channels(after, limit));
  }
  Task<Result<std::vector<std::string>>> account_channels(std::string_view account,
                                                          std::string_view after,
                                                          std::size_t limit) override {
    return after_flush(store_.account_channels(account, after, limit));
  }
  Task<Result<std::vector<std::optional<SideRecord>>>> find_side(
      std::span<const SideKey> keys) override {
    return store_.find_side(keys);
  }
  Task<Result<SideSlice>> read_side(SideQuery query) override {
    return store_.read_side(std::move(query));
  }

 private:
  struct BufferedRows {
    std::vector<std::vector<Row>> writes;  // Oldest first, and the rows of each newest first.
    std::vector<ChangeRecord> changes;
    std::size_t bytes = 0;
  };

  // Holds one run while it loads.
  struct Slot {
    Semaphore turn{1};
    std::vector<ChannelWrites> run;  // In order of channel, and each newest first.
  };

  template <class T>
  Task<Result<T>> after_flush(Task<Result<T>> task) {
    LEVEE_CO_TRY(co_await flush());
    co_return co_await std::move(task);
  }

  bool can_buffer(const ChannelWrites& writes) const;
  bool has_unloaded_from(std::string_view channel, MessageId oldest) const;
  Task<Result<>> store_side_records(const ChannelWrites& writes);
  void add_to_buffer(const ChannelWrites& writes);
  Task<> make_room();
  std::size_t channels_due() const;
  Task<Semaphore::Permit> acquire_next_slot();
  void begin_run(Semaphore::Permit turn, std::size_t channels);
  Task<> load(Slot& slot, Semaphore::Permit turn, std::size_t bytes);

  MessageStore& store_;
  const std::size_t run_bytes_;

  std::map<std::string, BufferedRows, std::less<>> buffer_;
  std::size_t buffered_bytes_ = 0;
  Version newest_buffered_ = kBeforeAll;  // Of all that has been in the buffer.

  Semaphore begin_turn_{1};  // Its holder may begin a run.
  std::array<Slot, 2> slots_;
  std::size_t next_slot_ = 0;
  Result<> state_;
};

}  // namespace levee::messages
