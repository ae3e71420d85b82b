#include "api/ring_handlers.h"

#include "base/text.h"

namespace levee::api {
namespace {

void describe_member(v1::Member& out, const cluster::Member& member) {
  if (member.node_id) {
    out.set_node_id(*member.node_id);
  }
  out.set_address(member.address);
  out.set_up(member.is_up());
  out.set_answering(member.client == nullptr);
  if (member.problem) {
    out.set_problem(*member.problem);
  }
}

}  // namespace

RingHandlers::RingHandlers(Dispatcher& dispatcher, cluster::Membership& membership)
    : membership_(membership) {
  dispatcher.add(*this, &RingHandlers::get);
  dispatcher.add(*this, &RingHandlers::greet);
}

Task<Result<v1::GetRingResponse>> RingHandlers::get(const v1::GetRingRequest& request,
                                                    const Call& /*call*/) {
  const std::shared_ptr<const cluster::View> view = membership_.view();

  std::vector<cluster::Member> members = view->members;
  std::ranges::sort(members, {}, [](const cluster::Member& member) {
    return std::tie(member.node_id, member.address);
  });

  v1::GetRingResponse response;
  for (const cluster::Member& member : members) {
    describe_member(*response.add_members(), member);
  }
  if (request.has_channel()) {
    LEVEE_CO_TRY(check_name("channel", request.channel()));
    describe_member(*response.mutable_owner(), view->owner_of(request.channel()));
  }
  co_return response;
}

Task<Result<v1::GreetResponse>> RingHandlers::greet(const v1::GreetRequest& request,
                                                    const Call& /*call*/) {
  return membership_.answer(request.node());
}

}  // namespace levee::api
