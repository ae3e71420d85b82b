#include "messages/policy/policy_reader.h"

#include "base/offload.h"
#include "base/text.h"
#include "messages/chat/side_reads.h"
#include "messages/policy/records.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

constexpr std::size_t kPoliciesReadTogether = 1000;

// What indexing one policy costs, as a number of bytes.
constexpr std::size_t kBytesPerPolicy = 512;

// Stores a record's decoded value under its key, or removes the key for a marker.
template <class Policy, class Decode>
Result<> update_policy(std::map<std::string, Policy>& policies, const SideRecord& record,
                       Decode decode) {
  if (!record.value) {
    policies.erase(record.key.key);
    return {};
  }

  std::optional<Policy> policy = decode(*record.value);
  if (!policy) {
    return damaged_record(record.key);
  }
  policies.insert_or_assign(record.key.key, std::move(*policy));
  return {};
}

template <class Policy>
std::vector<Policy> copies_of(const std::map<std::string, Policy>& policies) {
  std::vector<Policy> copies;
  copies.reserve(policies.size());
  for (const auto& [key, policy] : policies) {
    copies.push_back(policy);
  }
  return copies;
}

}  // namespace

// The lists may be newer than `recent`. The next read then finds those changes again.
Task<Result<PoliciesPtr>> PolicyReader::read() {
  const auto found = LEVEE_CO_TRY(co_await find_records(store_, {recent_policies_key()}));
  const std::optional<SideRecord>& record = found.front();
  const Version revision = record ? record->version : kBeforeAll;
  if (revision == revision_) {
    co_return policies_;
  }

  const std::optional<RecentPolicies> recent =
      record && record->value ? decode_recent_policies(*record->value) : RecentPolicies();
  if (!recent) {
    co_return damaged_record(recent_policies_key());
  }

  const std::optional<Version> known = std::exchange(revision_, std::nullopt);
  if (!known || *known < recent->complete_after || *known > revision) {
    rules_.clear();
    erasures_.clear();
    LEVEE_CO_TRY(co_await read_list(rule_list()));
    LEVEE_CO_TRY(co_await read_list(erasure_list()));
  }
  LEVEE_CO_TRY(take_in(recent->records));

  const std::size_t bytes = kBytesPerPolicy * (rules_.size() + erasures_.size());
  policies_ = co_await offload(bytes, [this] { return build(); });
  revision_ = revision;
  co_return policies_;
}

Task<Result<>> PolicyReader::read_list(SideList list) {
  SideQuery query{.list = std::move(list), .limit = kPoliciesReadTogether};
  while (true) {
    const SideSlice slice = LEVEE_CO_TRY(co_await store_.read_side(query));
    LEVEE_CO_TRY(take_in(slice.records));
    if (!slice.stopped_at) {
      co_return Result<>();
    }
    continue_after(query, *slice.stopped_at);
    co_await yield();
  }
}

Result<> PolicyReader::take_in(std::span<const SideRecord> records) {
  const SideList rules = rule_list();
  for (const SideRecord& record : records) {
    const auto decode = [&](std::string_view bytes) {
      return decode_erasure(record.key.key, bytes);
    };
    LEVEE_TRY(record.key.list == rules ? update_policy(rules_, record, decode_rule)
                                       : update_policy(erasures_, record, decode));
  }
  return {};
}

PoliciesPtr PolicyReader::build() const {
  return std::make_shared<const Policies>(copies_of(rules_), copies_of(erasures_));
}

Task<Result<std::string>> find_erasure_task(LiveStore& store, Version id) {
  std::optional<std::string> task = LEVEE_CO_TRY(co_await find_value(store, erasure_task_key(id)));
  if (!task) {
    co_return no_such_erasure(id);
  }
  co_return std::move(*task);
}

// It reads one record more than is wanted, which tells whether the list has ended.
Task<Result<Listing<StoredTask>>> list_erasure_tasks(LiveStore& store, ListQuery query) {
  const std::optional<std::int64_t> after = parse_number<std::int64_t>(query.after);
  if (!after && !query.after.empty()) {
    co_return unreadable_cursor(query.after);
  }

  const SideQuery range{.list = erasure_task_list(),
                        .to = after ? encode_id(Version{*after}) : "",
                        .order = Order::kNewestFirst,
                        .limit = query.limit + 1};
  SideSlice slice = LEVEE_CO_TRY(co_await read_records(store, range));
  const bool has_more = slice.stopped_at || slice.records.size() > query.limit;
  slice.records.resize(std::min(slice.records.size(), query.limit));

  Listing<StoredTask> listing;
  listing.items.reserve(slice.records.size());
  for (SideRecord& record : slice.records) {
    const std::optional<Version> id = decode_id(record.key.key);
    if (!id || !record.value) {
      co_return damaged_record(record.key);
    }
    listing.items.push_back({*id, std::move(*record.value)});
  }

  if (has_more && !listing.items.empty()) {
    listing.cursor = std::to_string(number(listing.items.back().id));
  }
  co_return listing;
}

Failure no_such_erasure(Version id) {
  return fail(Code::kNotFound, "there is no erasure {}", number(id));
}

}  // namespace levee::messages
