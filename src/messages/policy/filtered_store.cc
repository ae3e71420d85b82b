#include "messages/policy/filtered_store.h"

#include <algorithm>

namespace levee::messages {

bool FilteredStore::may_have_rules() const {
  const Policies* policies = policies_.peek();
  return policies == nullptr || !policies->rules().empty();
}

Task<Result<MessageId>> FilteredStore::expired_before(std::string_view channel) {
  if (const Policies* known = policies_.peek()) {
    co_return known->expired_before(channel, clock_.now());
  }
  const PoliciesPtr policies = LEVEE_CO_TRY(co_await policies_.get());
  co_return policies->expired_before(channel, clock_.now());
}

Task<Result<MessageId>> FilteredStore::purged_before(std::string_view channel) {
  return may_have_rules() ? purged_or_expired_before(channel) : store_.purged_before(channel);
}

Task<Result<MessageId>> FilteredStore::purged_or_expired_before(std::string_view channel) {
  const MessageId expired = LEVEE_CO_TRY(co_await expired_before(channel));
  const MessageId purged = LEVEE_CO_TRY(co_await store_.purged_before(channel));
  co_return std::max(expired, purged);
}

Task<Result<RowSlice>> FilteredStore::read(std::string_view channel, RowQuery query) {
  return may_have_rules() ? read_unexpired(channel, query) : store_.read(channel, query);
}

Task<Result<RowSlice>> FilteredStore::read_unexpired(std::string_view channel, RowQuery query) {
  const MessageId expired = LEVEE_CO_TRY(co_await expired_before(channel));
  query.oldest = std::max(query.oldest, expired);
  co_return co_await store_.read(channel, query);
}

Task<Result<std::vector<std::optional<Row>>>> FilteredStore::find(std::string_view channel,
                                                                  std::span<const MessageId> ids) {
  return may_have_rules() ? find_unexpired(channel, ids) : store_.find(channel, ids);
}

Task<Result<std::vector<std::optional<Row>>>> FilteredStore::find_unexpired(
    std::string_view channel, std::span<const MessageId> ids) {
  const MessageId expired = LEVEE_CO_TRY(co_await expired_before(channel));
  auto rows = LEVEE_CO_TRY(co_await store_.find(channel, ids));
  for (std::optional<Row>& row : rows) {
    if (row && row->message.id < expired) {
      row.reset();
    }
  }
  co_return rows;
}

Task<Result<std::vector<std::optional<MessageId>>>> FilteredStore::find_nonces(
    std::string_view channel, std::span<const Nonce> nonces) {
  const Policies* policies = policies_.peek();
  if (policies != nullptr && !may_have_blinded(policies->latest_cutoff())) {
    return store_.find_nonces(channel, nonces);
  }
  return find_plain_or_blinded(channel, nonces);
}

// Only the sends of a subject that was erased within the hour cost a second lookup.
Task<Result<std::vector<std::optional<MessageId>>>> FilteredStore::find_plain_or_blinded(
    std::string_view channel, std::span<const Nonce> nonces) {
  auto ids = LEVEE_CO_TRY(co_await store_.find_nonces(channel, nonces));
  const PoliciesPtr policies = LEVEE_CO_TRY(co_await policies_.get());

  std::vector<Nonce> blinded;
  std::vector<std::size_t> missed;
  for (std::size_t index = 0; index < nonces.size(); ++index) {
    const Nonce& nonce = nonces[index];
    if (!ids[index] && may_have_blinded(policies->erased_through(channel, nonce.author_id))) {
      blinded.push_back(blind(nonce));
      missed.push_back(index);
    }
  }

  if (!blinded.empty()) {
    const auto found = LEVEE_CO_TRY(co_await store_.find_nonces(channel, blinded));
    for (std::size_t position = 0; position < missed.size(); ++position) {
      ids[missed[position]] = found[position];
    }
  }
  co_return ids;
}

bool FilteredStore::may_have_blinded(Version cutoff) const {
  return cutoff != kBeforeAll && time_of(cutoff) > clock_.now() - kNonceRetention;
}

}  // namespace levee::messages
