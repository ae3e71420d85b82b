#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include <absl/container/inlined_vector.h>

#include "base/tenant.h"
#include "live/event.h"

namespace levee::live {

// A topic's key is a channel's name, or a user's name after one of these. A name has no control
// characters. The memberships of a user change on every node, so a listener needs both topics.
inline constexpr char kLocalUserPrefix = '\1';   // What this node's channels say of the user.
inline constexpr char kRemoteUserPrefix = '\2';  // What the other nodes' channels say.

inline std::string user_topic(char prefix, std::string_view user) {
  return prefix + std::string(user);
}

inline bool is_channel_topic(std::string_view key) {
  return !key.starts_with(kLocalUserPrefix) && !key.starts_with(kRemoteUserPrefix);
}

inline TenantId tenant_of_topic(std::string_view key) {
  return (is_channel_topic(key) ? Tenant::of_channel(key) : Tenant{"user", key.substr(1)}).id();
}

// Something that has listeners on this node. There may be millions, so it is small, and has no task
// while it is quiet. Other loops than its Publisher's may read only `key` and `position`.
struct Topic {
  // The values of `source` that are not the ID of another node.
  static constexpr std::int16_t kNoSource = -1;
  static constexpr std::int16_t kThisNode = -2;
  static constexpr std::int16_t kOtherNodes = -3;

  struct LoopUse {
    std::uint32_t loop = 0;
    std::uint32_t subscriptions = 0;
  };

  const std::string key;

  // Whoever has subscribed before reading this gets every change above it.
  std::atomic<Version> position = kBeforeAll;

  absl::InlinedVector<LoopUse, 2> loops;
  std::int16_t source = kNoSource;
  bool is_attached = false;  // It has a source, and has published what it had missed.
  bool has_started = false;  // It has had a position.
};

}  // namespace levee::live
