#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "messages/policy/policies.h"

// The writes of retention and erasure. Each is safe to repeat.
namespace levee::messages {

// The most IDs, keys and nonces in one Erase, which keeps its turn short.
inline constexpr std::size_t kMaxErasedPerTurn = 500;

// One turn of an erasure. Counts move and followers are told, as for ordinary writes. Even an empty
// one completes the channel's half-made write.
struct Erase {
  Version cutoff{};

  // Purges the channel through the cutoff, and settles its outbox entries up to there. A sweep
  // drops their records.
  bool purges = false;

  // Each gets a marker without a fingerprint, even if it has a marker already or has expired. One
  // that is unknown or purged is ignored. Large messages are spread over several turns.
  std::vector<MessageId> ids;

  // Reactions, members, metadata and pins. Each is removed unless it has been written since the
  // cutoff. A member loses both records. Keys of other spaces are ignored.
  std::vector<SideKey> side;

  // Each is stored again, as `blind` gives it.
  std::vector<NonceRecord> nonces;
};

// What an Erase found still there.
struct Erased {
  std::int64_t messages = 0;  // Of its `ids`. A purge counts nothing.
  std::int64_t reactions = 0;
  std::int64_t memberships = 0;
};

// The rest are writes to kPolicyChannel.

// Fails with kFailedPrecondition beyond kMaxRetentionRules.
struct SetRetention {
  RetentionScope scope;
  std::optional<int> days;  // Absent clears the rule.
};

// Removes a rule's record, `expired_before` included, unless it has changed from this.
struct RemoveRetention {
  RetentionRule rule;
};

// Records a new erasure. The cutoff is its ID, or on a shared store a little later, since other
// nodes' clocks may be ahead.
struct BeginErasure {
  Subject subject;
  std::string task;  // Bytes that this service doesn't read.

  // Set together, for an erasure that a restore applies again. It replaces any record of that ID.
  std::optional<Version> id;
  std::optional<Version> cutoff;
};

// Fails with kNotFound if there is no such erasure. Only a new seal makes nodes reread policies.
struct UpdateErasure {
  Version id{};
  std::string task;
  bool seals = false;  // Sets Erasure::sealed, or raises it.
};

struct StoredTask {
  Version id{};
  std::string task;
};

}  // namespace levee::messages
