#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "messages/store.h"

// Policies say what a store must no longer hold: they are its retention rules and its erasures.
// They are side records, and every node has all of them in memory, so that no read or send needs
// another round trip.
namespace levee::messages {

// Policies are written in this channel's turn, so its owner is their only writer.
inline constexpr std::string_view kPolicyChannel = "*";

// On a shared store, a node relies on the policies that it has read for this long. So a change
// holds on every node once this has passed.
inline constexpr auto kPolicyLease = std::chrono::seconds(2);

inline constexpr int kMaxRetentionDays = 36'500;
inline constexpr std::size_t kMaxRetentionRules = 100'000;

struct RetentionScope {
  enum class Kind : std::uint8_t { kAccount = 1, kChannel = 2 };

  Kind kind = Kind::kAccount;
  std::string name;

  auto operator<=>(const RetentionScope&) const = default;
};

struct RetentionRule {
  // By this rule alone. See Policies::expired_before.
  MessageId expired_before_at(Time now) const;

  RetentionScope scope;
  std::optional<int> days;  // Absent in a rule that was cleared, and still has history to remove.

  // What had expired when the rule was last changed. So a longer rule brings nothing back.
  MessageId expired_before = kBeforeAll;

  bool operator==(const RetentionRule&) const = default;
};

using Sha256 = std::array<std::uint8_t, 32>;
Sha256 sha256_of(std::string_view bytes);

// The SHA-256 of a user's name. An erasure is kept for good, so it holds this instead of the name.
using UserDigest = Sha256;
UserDigest digest_of_user(std::string_view user);

// What is erased: a user, a user within an account, a channel, or an account.
struct Subject {
  std::optional<UserDigest> user;
  std::string account;  // Empty unless it is named.
  std::string channel;  // Likewise.

  // Whether it is one of those four.
  bool is_valid() const { return channel.empty() == (user || !account.empty()); }

  // Whether some or all of the channel's records may be the subject's.
  bool reaches(std::string_view channel_name) const;

  bool operator==(const Subject&) const = default;
};

struct Erasure {
  Version id{};
  Subject subject;

  // It covers what was written up to this. Later writes under the same names are new data.
  Version cutoff{};

  // Set once its turns have ended, and at or above every marker that they wrote. From then on no
  // count depends on the subject's records, so they may be dropped without a turn.
  std::optional<Version> sealed;

  bool operator==(const Erasure&) const = default;
};

// Tells one erasure's records from the others. It remembers the user's name once it has met it, so
// as not to hash every author. Not thread-safe.
class ErasureMatcher {
 public:
  explicit ErasureMatcher(Erasure erasure) : erasure_(std::move(erasure)) {}

  // The subject's message, or a marker with a fingerprint, since a marker doesn't say whose it is.
  bool covers(std::string_view channel, const Row& row);

  // A record up to the cutoff, or a marker up to `sealed`. Never a policy.
  bool covers(const SideRecord& record);

  // Never one that `blind` gave.
  bool covers(std::string_view channel, const NonceRecord& record);

 private:
  bool covers_user(std::optional<std::string_view> user);

  Erasure erasure_;
  std::optional<std::string> user_;
};

// The channel in whose turn the record is written. It is borrowed from the key.
std::string_view channel_of(const SideKey& key);

// What an erasure leaves in a nonce's place. It holds neither the author nor the nonce's text, and
// still lets a repeated send be refused.
Nonce blind(const Nonce& nonce);

// The policies at one moment. Immutable, and so thread-safe. No lookup goes through them all.
class Policies {
 public:
  Policies(std::vector<RetentionRule> rules, std::vector<Erasure> erasures);
  ~Policies();

  // In the order of their scopes.
  std::span<const RetentionRule> rules() const;
  const RetentionRule* find_rule(const RetentionScope& scope) const;
  const Erasure* find_erasure(Version id) const;

  // By the channel's rule, or else its account's.
  std::optional<int> days_for(std::string_view channel) const;

  // The channel's messages below this ID have expired, or kBeforeAll. It is rounded up to a whole
  // second, so that it can be part of a cached page's key.
  MessageId expired_before(std::string_view channel, Time now) const;

  // The highest cutoff among the erasures that cover this user in this channel, or kBeforeAll.
  // Without a user, only the erasures of the channel and of its account count.
  Version erased_through(std::string_view channel, std::optional<std::string_view> user) const;

  // The highest cutoff of all, or kBeforeAll.
  Version latest_cutoff() const;

  // Moves out of `writes` the rows, side records and nonces that a sealed erasure covers, and
  // returns them. Rows that are markers stay.
  ChannelWrites take_erased(ChannelWrites& writes) const;

 private:
  struct Index;

  std::unique_ptr<const Index> index_;
};

using PoliciesPtr = std::shared_ptr<const Policies>;

// As Service::policies. Any loop may call it.
using PolicySource = std::function<Task<Result<PoliciesPtr>>()>;

}  // namespace levee::messages
