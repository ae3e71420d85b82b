#include "live/ring_network.h"

#include "base/either_stop.h"

namespace levee::live {
namespace {

// Only a last resort: a call to a node that has stopped answering is ended by the health check.
constexpr Duration kPeerCallTimeout = std::chrono::seconds(60);

}  // namespace

// A new term shows that others may have owned this node's channels while it was frozen.
std::int64_t RingNetwork::epoch() {
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<const cluster::View> view = membership_.view();
  const messages::WritePermitPtr permit = view->permit.lock();

  if (view->owners_changed != owners_changed_ || (permit && permit->term != term_)) {
    owners_changed_ = view->owners_changed;
    term_ = permit ? permit->term : term_;
    ++epoch_;
  }
  return epoch_;
}

std::optional<int> RingNetwork::owner_of(std::string_view channel) const {
  if (!is_shared()) {
    return std::nullopt;
  }

  const std::shared_ptr<const cluster::View> view = membership_.view();
  const cluster::Member* owner = view->owner_of(channel);
  return owner == nullptr || owner->is_this_node ? std::nullopt : std::optional(owner->node_id);
}

std::vector<int> RingNetwork::other_nodes() const {
  const std::shared_ptr<const cluster::View> view = membership_.view();

  std::vector<int> nodes;
  for (const cluster::Member& member : view->members) {
    if (!member.is_this_node) {
      nodes.push_back(member.node_id);
    }
  }
  return nodes;
}

Task<Result<std::string>> RingNetwork::send(int node, const wire::Proto& request,
                                            std::stop_token stop) {
  const std::shared_ptr<const cluster::View> view = membership_.view();
  const auto member = std::ranges::find(view->members, node, &cluster::Member::node_id);
  if (member == view->members.end() || member->is_this_node) {
    co_return fail(Code::kUnavailable, "node {} has left the ring", node);
  }
  if (member->problem) {
    co_return fail(Code::kUnavailable, "node {} can't be reached: {}", node, *member->problem);
  }

  const EitherStop either(member->declared_down, stop);
  const client::GrpcClient::CallOptions options{.timeout = kPeerCallTimeout,
                                                .stop = either.token()};
  auto [reply, was_answered] = co_await member->client->send(request, options);
  if (!reply && !was_answered) {
    reply.error().code = Code::kUnavailable;
  }
  co_return std::move(reply);
}

}  // namespace levee::live
