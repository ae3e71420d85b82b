#include "queue/servers/peer_links.h"

#include <spdlog/spdlog.h>

#include "base/either_stop.h"
#include "base/text.h"
#include "queue/servers/heartbeat.h"

namespace levee::queue {
namespace {

// Longer than it takes to die, so that a crash doesn't make the other servers standalone.
constexpr int kHeartbeatsUntilLost = kHeartbeatsUntilDead + 3;

}  // namespace

struct PeerLinks::Link {
  std::string address;
  bool has_answered = false;
  bool is_quiet = true;  // It hasn't answered since the last heartbeat.
  bool is_pinging = false;
  std::optional<Error> failure;  // That of the last call to end.
  int heartbeats_unreachable = 0;

  // A write whose call is ended has an unknown result, so it outlasts a ping that fails.
  std::stop_source has_gone;
  std::stop_source has_hung;
};

void PeerLinks::join(Peers& peers) {
  peers_ = &peers;
  update();
}

void PeerLinks::update() {
  const Assignment& assignment = tier_.assignment();
  const ServerEntry* const own = assignment.find(tiers_.server());
  auto old_links = std::exchange(links_, {});
  servers_.clear();

  for (const ServerEntry& server : assignment.servers) {
    if (peers_ == nullptr || &server == own || server.is_standalone) {
      continue;
    }

    if (auto known = old_links.extract(server.id)) {
      links_.insert(std::move(known));
    } else {
      links_[server.id] = std::make_shared<Link>(Link{.address = server.address});
      start_ping(server.id, links_[server.id]);
    }

    const bool has_shards = !server.shards.empty() || &server == assignment.first_server();
    if (has_shards && own != nullptr && !own->is_standalone) {
      servers_.push_back(server.id);
    }
  }

  // A server that has left but still answers finishes the calls that it was sent.
  for (const auto& [server, link] : old_links) {
    if (link->failure || peers_ == nullptr) {
      link->has_gone.request_stop();
    }
  }
}

void PeerLinks::close() {
  peers_ = nullptr;
  update();
}

void PeerLinks::ping_quiet_servers() {
  for (const auto& [server, link] : links_) {
    if (std::exchange(link->is_quiet, true) || link->failure) {
      start_ping(server, link);
    }
  }
}

void PeerLinks::count_heartbeat() {
  for (const auto& [server, link] : links_) {
    if (!link->failure || link->heartbeats_unreachable >= kHeartbeatsUntilLost) {
      continue;
    }

    if (++link->heartbeats_unreachable == kHeartbeatsUntilLost) {
      spdlog::warn(
          "can't reach the server at {}, which schedules shards of tier {}: {}. Until it can, this "
          "server schedules every shard itself, which is slower",
          link->address, quote(tier_.name()), link->failure->message);
    }
  }
}

bool PeerLinks::is_reachable(ServerId server) const {
  return std::ranges::find(servers_, server) != servers_.end() && !links_.at(server)->failure;
}

std::set<ServerId> PeerLinks::reached() const {
  std::set<ServerId> servers;
  for (const auto& [server, link] : links_) {
    if (link->has_answered && !link->failure) {
      servers.insert(server);
    }
  }
  return servers;
}

std::set<ServerId> PeerLinks::lost() const {
  std::set<ServerId> servers;
  for (const auto& [server, link] : links_) {
    if (link->heartbeats_unreachable == kHeartbeatsUntilLost) {
      servers.insert(server);
    }
  }
  return servers;
}

Task<Result<std::string>> PeerLinks::send(ServerId server, CallKind kind, std::string request,
                                          Duration timeout) {
  if (!links_.contains(server)) {
    co_return fail(Code::kUnavailable, "the server has gone");
  }

  const std::shared_ptr<Link> link = links_.at(server);
  const bool is_write = kind == CallKind::kEnqueue || kind == CallKind::kReport;
  const EitherStop stop(link->has_gone.get_token(),
                        is_write ? std::stop_token() : link->has_hung.get_token());
  Result<std::string> reply =
      co_await peers_->call(link->address, std::move(request), timeout, stop.token());

  if (reply) {
    link->has_answered = true;
    link->is_quiet = false;
    link->failure.reset();
    link->heartbeats_unreachable = 0;
  } else if (!stop.token().stop_requested()) {
    link->failure = reply.error();
    start_ping(server, link);
  }
  co_return reply;
}

void PeerLinks::start_ping(ServerId server, const std::shared_ptr<Link>& link) {
  if (!tiers_.stop_token().stop_requested() && !std::exchange(link->is_pinging, true)) {
    tiers_.spawn(ping(server, link));
  }
}

Task<> PeerLinks::ping(ServerId server, std::shared_ptr<Link> link) {
  if (!co_await call(server, PingCall{tiers_.server()})) {
    std::exchange(link->has_hung, {}).request_stop();
  }
  link->is_pinging = false;
}

}  // namespace levee::queue
