#pragma once

#include "messages/store.h"

namespace levee::messages {

// Passes every call on to a real store. A test overrides those that it wants to watch or to break.
class ForwardingStore : public LiveStore {
 public:
  explicit ForwardingStore(LiveStore& store) : store_(store) {}

  bool is_shared() const override { return store_.is_shared(); }

  Task<Result<>> apply(std::span<const ChannelWrites> writes) override {
    return store_.apply(writes);
  }
  Task<Result<Version>> high_water(std::string_view channel) override {
    return store_.high_water(channel);
  }
  Task<Result<MessageId>> purged_before(std::string_view channel) override {
    return store_.purged_before(channel);
  }
  Task<Result<std::vector<std::optional<Row>>>> find(std::string_view channel,
                                                     std::span<const MessageId> ids) override {
    return store_.find(channel, ids);
  }
  Task<Result<std::vector<std::optional<MessageId>>>> find_nonces(
      std::string_view channel, std::span<const Nonce> nonces) override {
    return store_.find_nonces(channel, nonces);
  }
  Task<Result<RowSlice>> read(std::string_view channel, RowQuery query) override {
    return store_.read(channel, query);
  }
  Task<Result<std::vector<ChangeRecord>>> read_changes(std::string_view channel, Version after,
                                                       std::size_t limit) override {
    return store_.read_changes(channel, after, limit);
  }
  Task<Result<std::vector<std::optional<SideRecord>>>> find_side(
      std::span<const SideKey> keys) override {
    return store_.find_side(keys);
  }
  Task<Result<SideSlice>> read_side(SideQuery query) override {
    return store_.read_side(std::move(query));
  }
  Task<Result<std::vector<std::string>>> channels(std::string_view after,
                                                  std::size_t limit) override {
    return store_.channels(after, limit);
  }
  Task<Result<std::vector<std::string>>> account_channels(std::string_view account,
                                                          std::string_view after,
                                                          std::size_t limit) override {
    return store_.account_channels(account, after, limit);
  }

 private:
  LiveStore& store_;
};

}  // namespace levee::messages
