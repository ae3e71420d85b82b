#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "live/hub.h"

namespace levee::live {

// Serves the other nodes' Links: the operations of live_peers.proto. Any loop may call it.
class Relay {
 public:
  explicit Relay(Hub& hub) : hub_(hub), sessions_(hub.context().loops.size()) {}

  // Call it once no call is in flight, and before the hub stops. Blocks.
  void stop();

  Task<Result<v1::AttachTopicResponse>> attach(const v1::AttachTopicRequest& request);
  Task<Result<v1::PullEventsResponse>> pull(const v1::PullEventsRequest& request);
  Task<Result<v1::ReadEventsResponse>> read(const v1::ReadEventsRequest& request);

 private:
  struct Session;

  Loop& loop_of(std::uint64_t session);
  Result<> check_owned(std::string_view channel) const;

  // Each of these runs on the session's loop.
  std::shared_ptr<Session> use_session(std::uint64_t id);
  Task<> end_sessions();

  Hub& hub_;
  std::vector<absl::flat_hash_map<std::uint64_t, std::shared_ptr<Session>>> sessions_;  // By loop.
};

}  // namespace levee::live
