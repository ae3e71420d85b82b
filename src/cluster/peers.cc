#include "cluster/peers.h"

#include <spdlog/spdlog.h>

#include "base/text.h"

namespace levee::cluster {
namespace {

constexpr Duration kGreetTimeout = std::chrono::seconds(2);

// A refused connection proves that a member is down. A timeout may only mean a busy machine, so it
// takes this many failures in a row.
constexpr int kFailuresUntilDown = 2;

Task<Result<v1::GreetResponse>> send_greeting(client::GrpcClient& client,
                                              const v1::GreetRequest& request,
                                              std::stop_token stop) {
  // The other purposes make the callee wait for something before it answers.
  const bool is_plain = request.purpose() == v1::GreetRequest::PURPOSE_UNSPECIFIED;
  const client::GrpcClient::CallOptions options{
      .timeout = is_plain ? kGreetTimeout : 2 * kGreetTimeout, .stop = std::move(stop)};

  v1::GreetResponse response;
  if (!response.ParseFromString(LEVEE_CO_TRY((co_await client.send(request, options)).reply))) {
    co_return invalid("its answer is malformed");
  }
  co_return response;
}

}  // namespace

void Peers::set(const std::vector<v1::NodeClaim>& claims) {
  std::map<std::uint64_t, Peer> kept;

  for (const v1::NodeClaim& claim : claims) {
    if (claim.state() != v1::NodeClaim::STATE_HELD) {
      continue;
    }
    if (auto known = peers_.extract(claim.instance())) {
      kept.insert(std::move(known));
    } else {
      // A command has no address, and so gets a client that reaches nothing.
      const Address address = Address::parse("address", claim.address()).value_or(Address());
      kept[claim.instance()].member = {
          .address = claim.address(),
          .queue = claim.queue(),
          .client = std::make_shared<client::GrpcClient>(address, credentials_)};
      ++joins_;
      spdlog::info("node {} at {} is in the ring", claim.node_id(), printable(claim.address()));
    }
    kept[claim.instance()].member.node_id = claim.node_id();
  }

  // A member that has released its claim still answers the calls that it has received.
  for (auto& [instance, gone] : peers_) {
    const auto claim = std::ranges::find(claims, instance, &v1::NodeClaim::instance);
    if (claim == claims.end() || claim->state() != v1::NodeClaim::STATE_RELEASED) {
      gone.declared_down.request_stop();
    }
    spdlog::info("node {} has left the ring", gone.member.node_id);
  }
  peers_ = std::move(kept);
}

std::vector<std::uint64_t> Peers::instances() const {
  std::vector<std::uint64_t> instances;
  instances.reserve(peers_.size());
  for (const auto& [instance, peer] : peers_) {
    instances.push_back(instance);
  }
  return instances;
}

std::vector<Member> Peers::members() const {
  std::vector<Member> members;
  for (const auto& [instance, peer] : peers_) {
    members.emplace_back(peer.member).declared_down = peer.declared_down.get_token();
  }
  return members;
}

Task<Result<>> Peers::greet(std::uint64_t instance, v1::GreetRequest request,
                            std::stop_token stop) {
  if (!peers_.contains(instance)) {
    co_return Result<>();
  }

  const Member member = peers_.at(instance).member;
  Result<v1::GreetResponse> response =
      fail(Code::kUnavailable, "it is a command with --data, which doesn't listen");
  if (!member.address.empty()) {
    response = co_await send_greeting(*member.client, request, stop);
  }
  if (response && response->node().instance() != instance) {
    response = fail(Code::kUnavailable, "another server answers at that address");
  }

  if (const auto peer = peers_.find(instance); peer != peers_.end() && !stop.stop_requested()) {
    response ? record_answer(peer->second) : record_failure(peer->second, response.error());
  }

  if (LEVEE_CO_TRY(response).has_problem()) {
    co_return fail(Code::kUnavailable, "{}", response->problem());
  }
  co_return Result<>();
}

Task<Result<std::uint64_t>> Peers::instance_at(Address address, std::stop_token stop) {
  client::GrpcClient client(address, credentials_);
  const v1::GreetRequest request;
  co_return LEVEE_CO_TRY(co_await send_greeting(client, request, stop)).node().instance();
}

void Peers::report_failure(const client::GrpcClient& client, const Error& error) {
  for (auto& [instance, peer] : peers_) {
    if (peer.member.client.get() == &client) {
      record_failure(peer, error);
    }
  }
}

void Peers::record_answer(Peer& peer) {
  if (peer.member.problem) {
    spdlog::info("node {} at {} is up", peer.member.node_id, printable(peer.member.address));
    peer.member.problem.reset();
    peer.declared_down = {};
  }
  peer.failures = 0;
}

void Peers::record_failure(Peer& peer, const Error& error) {
  if (++peer.failures < kFailuresUntilDown && error.code == Code::kUnknown) {
    return;
  }

  Member& member = peer.member;
  if (!member.problem) {
    spdlog::warn("node {} at {} is down: {}", member.node_id, printable(member.address),
                 printable(error.message));
    member.down_since = SteadyClock::now();
  }
  member.problem = printable(error.message);

  // A connection that has gone quiet may still be answered by a node that is finishing its work.
  if (peer.failures >= kFailuresUntilDown) {
    peer.declared_down.request_stop();
  }
}

}  // namespace levee::cluster
