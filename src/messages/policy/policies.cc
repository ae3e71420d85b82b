#include "messages/policy/policies.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/escaping.h>
#include <openssl/evp.h>

#include "base/bytes.h"
#include "base/tenant.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

// No user's name holds a control character.
constexpr std::string_view kBlindedAuthor = "\n";

// How far some erasures reach among the records of their subject.
struct ErasedSpan {
  static ErasedSpan of(const Erasure& erasure) {
    return {erasure.cutoff, std::max(erasure.cutoff, erasure.sealed.value_or(kBeforeAll))};
  }

  void extend(const ErasedSpan& other) {
    records = std::max(records, other.records);
    markers = std::max(markers, other.markers);
  }

  // An outbox entry that is settled in part gets a new version, but keeps its key.
  bool includes(const SideRecord& record) const {
    if (record.key.list.space == Space::kOutbox) {
      return decode_id(record.key.key).value_or(record.version) <= records;
    }
    return record.version <= (record.value ? records : markers);
  }

  Version records = kBeforeAll;
  Version markers = kBeforeAll;
};

// The user whose name is in the key, if there is one.
std::optional<std::string_view> user_of(const SideKey& key) {
  switch (key.list.space) {
    case Space::kReactions:
    case Space::kMembers:
      return key.key;
    case Space::kMentions:
      return key.list.group;
    case Space::kMemberships:
      return key.list.scope;
    case Space::kSummaries:
    case Space::kReplies:
    case Space::kChannel:
    case Space::kProgress:
    case Space::kOutbox:
    case Space::kUnfinished:
    case Space::kPolicies:
      return std::nullopt;
  }
  std::unreachable();
}

// A channel may be called "*" too, but these records aren't that channel's.
bool is_about_whole_store(const SideKey& key) {
  return key.list.space == Space::kPolicies ||
         (key.list.space == Space::kProgress && key == uncounted_replies_record().key);
}

// Some erasures, by their subjects.
class SubjectIndex {
 public:
  void add(const Erasure& erasure) {
    const auto& [user, account, channel] = erasure.subject;
    ErasedSpan& span = user              ? users_[{*user, account}]
                       : channel.empty() ? accounts_[account]
                                         : channels_[channel];
    span.extend(ErasedSpan::of(erasure));
    whole_.extend(span);
  }

  // Of all subjects together. What lies beyond it needs no lookup.
  const ErasedSpan& whole() const { return whole_; }

  // For a record of the channel that is this user's, or nobody's.
  ErasedSpan find(std::string_view channel, std::optional<std::string_view> user) const {
    ErasedSpan span;
    const auto include = [&span](const auto& spans, const auto& key) {
      if (const auto found = spans.find(key); found != spans.end()) {
        span.extend(found->second);
      }
    };

    const std::string account(account_of(channel));
    include(channels_, std::string(channel));
    include(accounts_, account);
    if (user && !users_.empty()) {
      const UserDigest digest = digest_of_user(*user);
      include(users_, std::pair(digest, std::string()));
      include(users_, std::pair(digest, account));
    }
    return span;
  }

  bool covers(std::string_view channel, std::string_view author, MessageId id) const {
    return id <= whole_.records && id <= find(channel, author).records;
  }

  bool covers(const SideRecord& record) const {
    return whole_.includes(record) && !is_about_whole_store(record.key) &&
           find(channel_of(record.key), user_of(record.key)).includes(record);
  }

 private:
  absl::flat_hash_map<std::string, ErasedSpan> channels_;
  absl::flat_hash_map<std::string, ErasedSpan> accounts_;
  absl::flat_hash_map<std::pair<UserDigest, std::string>, ErasedSpan> users_;  // With the account.
  ErasedSpan whole_;
};

// Moves the items that `is_taken` out of `items`, and returns them.
template <class Item, class Predicate>
std::vector<Item> take_items(std::vector<Item>& items, Predicate is_taken) {
  std::vector<Item> taken;
  for (Item& item : std::exchange(items, {})) {
    (is_taken(item) ? taken : items).push_back(std::move(item));
  }
  return taken;
}

const RetentionRule* find_rule_among(std::span<const RetentionRule> rules,
                                     RetentionScope::Kind kind, std::string_view name) {
  const auto position_of = [](const RetentionRule& rule) {
    return std::pair<RetentionScope::Kind, std::string_view>(rule.scope.kind, rule.scope.name);
  };
  const auto found = std::ranges::lower_bound(rules, std::pair(kind, name), {}, position_of);
  return found != rules.end() && position_of(*found) == std::pair(kind, name) ? &*found : nullptr;
}

// The channel's rule, and its account's unless the channel's wins. Either may be null.
std::array<const RetentionRule*, 2> rules_for(std::span<const RetentionRule> rules,
                                              std::string_view channel) {
  const RetentionRule* own = find_rule_among(rules, RetentionScope::Kind::kChannel, channel);
  if (own != nullptr && own->days) {
    return {own, nullptr};
  }
  return {own, find_rule_among(rules, RetentionScope::Kind::kAccount, account_of(channel))};
}

}  // namespace

MessageId RetentionRule::expired_before_at(Time now) const {
  if (!days) {
    return expired_before;
  }
  const Time oldest_kept = std::chrono::ceil<std::chrono::seconds>(now - std::chrono::days(*days));
  return std::max(expired_before, first_id_at(oldest_kept));
}

Sha256 sha256_of(std::string_view bytes) {
  // OpenSSL would otherwise look the algorithm up in each call, under a lock.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);

  Sha256 digest{};
  const int is_done =
      EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, algorithm, nullptr);
  LEVEE_CHECK(is_done == 1);
  return digest;
}

UserDigest digest_of_user(std::string_view user) {
  return sha256_of(user);
}

bool Subject::reaches(std::string_view channel_name) const {
  if (!channel.empty()) {
    return channel_name == channel;
  }
  return account.empty() ? user.has_value() : account_of(channel_name) == account;
}

bool ErasureMatcher::covers(std::string_view channel, const Row& row) {
  return row.message.id <= erasure_.cutoff && erasure_.subject.reaches(channel) &&
         (row.deleted ? row.origin.has_value() : covers_user(row.message.author_id));
}

bool ErasureMatcher::covers(const SideRecord& record) {
  return ErasedSpan::of(erasure_).includes(record) && !is_about_whole_store(record.key) &&
         erasure_.subject.reaches(channel_of(record.key)) && covers_user(user_of(record.key));
}

bool ErasureMatcher::covers(std::string_view channel, const NonceRecord& record) {
  return record.id <= erasure_.cutoff && record.nonce.author_id != kBlindedAuthor &&
         erasure_.subject.reaches(channel) && covers_user(record.nonce.author_id);
}

bool ErasureMatcher::covers_user(std::optional<std::string_view> user) {
  if (!erasure_.subject.user) {
    return true;
  }
  if (user && !user_ && digest_of_user(*user) == erasure_.subject.user) {
    user_ = *user;
  }
  return user && user == user_;
}

std::string_view channel_of(const SideKey& key) {
  const bool is_key = key.list.space == Space::kMemberships || key.list.space == Space::kUnfinished;
  return is_key ? key.key : key.list.scope;
}

// A nonce is stored as text, so the digest is in hex.
Nonce blind(const Nonce& nonce) {
  const Sha256 digest = sha256_of(ByteWriter().sized(nonce.author_id).raw(nonce.text).view());
  return {std::string(kBlindedAuthor),
          absl::BytesToHexString(std::string(digest.begin(), digest.end()))};
}

struct Policies::Index {
  std::vector<RetentionRule> rules;  // In the order of their scopes.
  std::vector<Erasure> erasures;     // In the order of their IDs.
  SubjectIndex all;
  SubjectIndex sealed;
};

Policies::Policies(std::vector<RetentionRule> rules, std::vector<Erasure> erasures) {
  std::ranges::sort(rules, {}, &RetentionRule::scope);
  std::ranges::sort(erasures, {}, &Erasure::id);

  auto index = std::make_unique<Index>(Index{std::move(rules), std::move(erasures)});
  for (const Erasure& erasure : index->erasures) {
    index->all.add(erasure);
    if (erasure.sealed) {
      index->sealed.add(erasure);
    }
  }
  index_ = std::move(index);
}

Policies::~Policies() = default;

std::span<const RetentionRule> Policies::rules() const {
  return index_->rules;
}

const RetentionRule* Policies::find_rule(const RetentionScope& scope) const {
  return find_rule_among(rules(), scope.kind, scope.name);
}

const Erasure* Policies::find_erasure(Version id) const {
  const auto found = std::ranges::lower_bound(index_->erasures, id, {}, &Erasure::id);
  return found != index_->erasures.end() && found->id == id ? &*found : nullptr;
}

std::optional<int> Policies::days_for(std::string_view channel) const {
  for (const RetentionRule* rule : rules_for(rules(), channel)) {
    if (rule != nullptr && rule->days) {
      return rule->days;
    }
  }
  return std::nullopt;
}

MessageId Policies::expired_before(std::string_view channel, Time now) const {
  MessageId before = kBeforeAll;
  for (const RetentionRule* rule : rules_for(rules(), channel)) {
    if (rule != nullptr) {
      before = std::max(before, rule->expired_before_at(now));
    }
  }
  return before;
}

Version Policies::latest_cutoff() const {
  return index_->all.whole().records;
}

Version Policies::erased_through(std::string_view channel,
                                 std::optional<std::string_view> user) const {
  return index_->erasures.empty() ? kBeforeAll : index_->all.find(channel, user).records;
}

ChannelWrites Policies::take_erased(ChannelWrites& writes) const {
  const SubjectIndex& sealed = index_->sealed;
  ChannelWrites erased{.channel = writes.channel};
  if (sealed.whole().records == kBeforeAll) {
    return erased;
  }

  erased.rows = take_items(writes.rows, [&](const Row& row) {
    return !row.deleted && sealed.covers(writes.channel, row.message.author_id, row.message.id);
  });
  erased.nonces = take_items(writes.nonces, [&](const NonceRecord& record) {
    const std::string& author = record.nonce.author_id;
    return author != kBlindedAuthor && sealed.covers(writes.channel, author, record.id);
  });
  erased.side =
      take_items(writes.side, [&](const SideRecord& record) { return sealed.covers(record); });
  return erased;
}

}  // namespace levee::messages
