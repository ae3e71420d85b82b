#include "erasure/dry_run.h"

#include "base/tenant.h"
#include "erasure/channels_in_scope.h"

namespace levee::erasure {
namespace {

// One call of `advance` ends at the first of these.
constexpr std::size_t kDryRunChannels = 200;
constexpr std::size_t kDryRunReads = 200;
constexpr std::size_t kDryRunBytes = 16 << 20;

constexpr std::size_t kRowsPerDryRunRead = 1000;

}  // namespace

DryRun::DryRun(messages::Service& messages, messages::SetRetention change, Time now,
               v1::DryRunState state)
    : messages_(messages), change_(std::move(change)), now_(now), state_(std::move(state)) {}

Task<Result<bool>> DryRun::advance() {
  policies_ = LEVEE_CO_TRY(co_await messages_.policies());
  if (!LEVEE_CO_TRY(co_await count_rest_of_channel())) {
    co_return false;
  }

  const std::vector<std::string> channels = LEVEE_CO_TRY(
      co_await channels_in_scope(messages_, change_.scope, state_.channel(), kDryRunChannels));
  for (const std::string& channel : channels) {
    state_.set_channel(channel);
    state_.set_next_id(number(messages::kBeforeAll));
    state_.clear_is_channel_counted();
    if (!LEVEE_CO_TRY(co_await count_rest_of_channel())) {
      co_return false;
    }
  }
  co_return channels.size() < kDryRunChannels;
}

// Returns false if it has stopped at a bound. The reads leave out what has expired already.
Task<Result<bool>> DryRun::count_rest_of_channel() {
  const std::string& channel = state_.channel();
  const messages::MessageId before = expired_after_change(channel);
  if (before <= policies_->expired_before(channel, now_)) {
    state_.clear_next_id();
  }

  while (state_.has_next_id()) {
    if (reads_ == kDryRunReads || bytes_read_ >= kDryRunBytes) {
      co_return false;
    }
    ++reads_;

    const messages::RowQuery query{.oldest = messages::MessageId{state_.next_id()},
                                   .newest = predecessor(before),
                                   .order = messages::Order::kOldestFirst,
                                   .limit = kRowsPerDryRunRead};
    const messages::RowSlice slice = LEVEE_CO_TRY(co_await messages_.read(channel, query));
    count(slice.rows);

    if (slice.stopped_at) {
      state_.set_next_id(number(successor(*slice.stopped_at)));
    } else {
      state_.clear_next_id();
    }
  }
  co_return true;
}

void DryRun::count(const std::vector<messages::Row>& rows) {
  v1::ExpiringHistory& found = *state_.mutable_found();
  found.set_messages(found.messages() + rows.size());
  if (!rows.empty() && !state_.is_channel_counted()) {
    found.set_channels(found.channels() + 1);
    state_.set_is_channel_counted(true);
  }

  for (const messages::Row& row : rows) {
    const messages::Message& message = row.message;
    found.set_bytes(found.bytes() + message.content.size() + message.metadata.size());
    bytes_read_ += message.size_bytes();
  }
}

// Only two rules can concern a channel: the changed one, and that of the other kind.
messages::MessageId DryRun::expired_after_change(const std::string& channel) const {
  using messages::RetentionScope;
  using enum RetentionScope::Kind;
  const RetentionScope other = change_.scope.kind == kAccount
                                   ? RetentionScope{kChannel, channel}
                                   : RetentionScope{kAccount, std::string(account_of(channel))};

  std::vector<messages::RetentionRule> rules = {{change_.scope, change_.days}};
  if (const messages::RetentionRule* rule = policies_->find_rule(other)) {
    rules.push_back(*rule);
  }
  return messages::Policies(std::move(rules), {}).expired_before(channel, now_);
}

}  // namespace levee::erasure
