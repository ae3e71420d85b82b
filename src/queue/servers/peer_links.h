#pragma once

#include <map>
#include <memory>
#include <set>
#include <stop_token>

#include "queue/commit/tiers.h"
#include "queue/peers.h"
#include "queue/servers/calls.h"

namespace levee::queue {

// Calls the other scheduling servers of one tier, and knows which of them answer. A server whose
// call fails is unreachable until it answers again, and meanwhile is sent only pings. It belongs
// to the tiers' loop.
class PeerLinks {
 public:
  PeerLinks(Tiers& tiers, CommitLoop& tier) : tiers_(tiers), tier_(tier) {}

  // There are no links before this.
  void join(Peers& peers);

  // Call it when the tier's assignment has changed. Calls to a server that has gone are ended.
  void update();

  // Ends all calls, for good.
  void close();

  // Call these at each heartbeat: the first in any case, and the second if the heartbeat has
  // committed.
  void ping_quiet_servers();
  void count_heartbeat();

  // The other servers that have shards, reachable or not. Empty while this one is standalone.
  const std::vector<ServerId>& servers() const { return servers_; }

  // Whether a request should go to that server. One that hasn't been tried yet counts.
  bool is_reachable(ServerId server) const;

  // As in HeartbeatUpdate.
  std::set<ServerId> reached() const;
  std::set<ServerId> lost() const;

  // Only after kUnknown may the server have acted on the call.
  template <class Call>
  Task<Result<typename Call::Reply>> call(ServerId server, const Call& call,
                                          Duration timeout = Call::kTimeout) {
    const std::string bytes = LEVEE_CO_TRY(
        co_await send(server, Call::kKind, encode_call(server, tier_.name(), call), timeout));

    auto reply = kv::try_decode<typename Call::Reply>(bytes);
    if (!reply) {
      co_return fail(Code::kUnknown, "another server's reply makes no sense");
    }
    co_return std::move(*reply);
  }

 private:
  struct Link;

  Task<Result<std::string>> send(ServerId server, CallKind kind, std::string request,
                                 Duration timeout);
  void start_ping(ServerId server, const std::shared_ptr<Link>& link);
  Task<> ping(ServerId server, std::shared_ptr<Link> link);

  Tiers& tiers_;
  CommitLoop& tier_;
  Peers* peers_ = nullptr;
  std::map<ServerId, std::shared_ptr<Link>> links_;  // A call shares its link until it ends.
  std::vector<ServerId> servers_;
};

}  // namespace levee::queue
