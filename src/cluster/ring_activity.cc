#include "cluster/ring_activity.h"

#include "base/loop.h"
#include "wire/activity_merge.h"

namespace levee::cluster {
namespace {

constexpr Duration kActivityTimeout = std::chrono::seconds(2);

// The errors name no address, because only the scope `admin` may see those.
Task<Result<v1::GetActivityResponse>> activity_of(const Member& member,
                                                  const v1::GetActivityRequest& request) {
  if (!member.is_up() || member.client == nullptr) {
    co_return fail(Code::kUnavailable, "it is down");
  }

  const client::GrpcClient::CallOptions options{.timeout = kActivityTimeout,
                                                .stop = member.declared_down};
  const auto [reply, was_answered] = co_await member.client->send(request, options);
  if (!reply && was_answered) {
    co_return fail(Code::kUnavailable, "it answered with {}", code_name(reply.error().code));
  }

  v1::GetActivityResponse response;
  if (!reply || !response.ParseFromString(*reply)) {
    co_return fail(Code::kUnavailable, "it didn't answer");
  }
  co_return response;
}

Task<> add_activity_of(const Member& member, const v1::GetActivityRequest& request,
                       v1::GetActivityResponse& sum) {
  const Result<v1::GetActivityResponse> activity = co_await activity_of(member, request);

  v1::GetActivityResponse::Node& node = *sum.add_nodes();
  node.set_node_id(member.node_id);
  if (activity) {
    wire::merge_activity(sum, *activity);
  } else {
    node.set_problem(activity.error().message);
  }
}

}  // namespace

Task<> add_members_activity(const View& view, v1::GetActivityRequest request,
                            v1::GetActivityResponse& sum) {
  request.set_ring(false);

  // A member without an address is a command, which has no figures.
  std::vector<Task<>> calls;
  for (const std::vector<Member>* const members : {&view.members, &view.absent}) {
    for (const Member& member : *members) {
      if (!member.is_this_node && !member.address.empty()) {
        calls.push_back(add_activity_of(member, request, sum));
      }
    }
  }
  co_await run_all(std::move(calls));

  std::ranges::sort(*sum.mutable_nodes(), {}, &v1::GetActivityResponse::Node::node_id);
}

}  // namespace levee::cluster
