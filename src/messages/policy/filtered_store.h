#pragma once

#include "messages/policy/policy_cache.h"

namespace levee::messages {

// A store as its policies make it look. The whole service reads through one.
//
// - What has expired looks purged. So whatever copes with a purge copes with expiry too.
// - A nonce is still found after an erasure has blinded it.
//
// A call that no policy can concern goes straight to the store. Only the loops may call it.
class FilteredStore final : public LiveStore {
 public:
  FilteredStore(LiveStore& store, Loops& loops, Clock& clock)
      : store_(store), clock_(clock), policies_(store, loops, clock) {}

  LiveStore& unfiltered() { return store_; }
  PolicyCache& policies() { return policies_; }

  // If this is false, `expired_before` would give kBeforeAll for every channel.
  bool may_have_rules() const;
  Task<Result<MessageId>> expired_before(std::string_view channel);

  Task<Result<MessageId>> purged_before(std::string_view channel) override;
  Task<Result<RowSlice>> read(std::string_view channel, RowQuery query) override;
  Task<Result<std::vector<std::optional<Row>>>> find(std::string_view channel,
                                                     std::span<const MessageId> ids) override;
  Task<Result<std::vector<std::optional<MessageId>>>> find_nonces(
      std::string_view channel, std::span<const Nonce> nonces) override;

  bool is_shared() const override { return store_.is_shared(); }

  Task<Result<std::optional<std::chrono::hours>>> bucket_width() override {
    return store_.bucket_width();
  }
  Task<Result<>> apply(std::span<const ChannelWrites> writes) override {
    return store_.apply(writes);
  }
  Task<Result<Version>> high_water(std::string_view channel) override {
    return store_.high_water(channel);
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
  Task<Result<MessageId>> purged_or_expired_before(std::string_view channel);
  Task<Result<RowSlice>> read_unexpired(std::string_view channel, RowQuery query);
  Task<Result<std::vector<std::optional<Row>>>> find_unexpired(std::string_view channel,
                                                               std::span<const MessageId> ids);
  Task<Result<std::vector<std::optional<MessageId>>>> find_plain_or_blinded(
      std::string_view channel, std::span<const Nonce> nonces);

  // Whether an erasure with this cutoff may have blinded a nonce that still counts.
  bool may_have_blinded(Version cutoff) const;

  LiveStore& store_;
  const Clock& clock_;
  PolicyCache policies_;
};

}  // namespace levee::messages
