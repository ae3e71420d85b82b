#include "api/handlers/ring_handlers.h"

#include "base/text.h"

namespace levee::api {
namespace {

v1::Member describe_member(const cluster::View& view, const cluster::Member& member) {
  v1::Member out;
  out.set_node_id(member.node_id);
  out.set_address(member.address);
  out.set_up(member.is_up());
  out.set_answering(member.is_this_node);
  if (member.problem) {
    out.set_problem(*member.problem);
  }

  const bool has_the_recorded_queue = member.queue != 0 && member.queue == view.queue.queue();
  out.set_holds_queue(member.is_this_node ? view.holds_queue : has_the_recorded_queue);
  return out;
}

v1::GetRingResponse describe_ring(const cluster::View& view) {
  std::vector<cluster::Member> members = view.members;
  members.insert(members.end(), view.absent.begin(), view.absent.end());
  std::ranges::sort(members, {}, &cluster::Member::node_id);

  v1::GetRingResponse response;
  for (const cluster::Member& member : members) {
    *response.add_members() = describe_member(view, member);
  }
  return response;
}

}  // namespace

RingHandlers::RingHandlers(Dispatcher& dispatcher, cluster::Membership& membership)
    : membership_(membership) {
  dispatcher.add(*this, &RingHandlers::get);
  dispatcher.add(*this, &RingHandlers::take_queue);
  dispatcher.add(*this, &RingHandlers::greet);
}

Task<Result<v1::GetRingResponse>> RingHandlers::get(const v1::GetRingRequest& request,
                                                    const Call& /*call*/) {
  const std::shared_ptr<const cluster::View> view = membership_.view();
  v1::GetRingResponse response = describe_ring(*view);

  if (request.has_channel()) {
    LEVEE_CO_TRY(check_name("channel", request.channel()));
    const cluster::Member* owner = view->owner_of(request.channel());
    if (owner == nullptr) {
      co_return fail(Code::kUnavailable, "no node holds a claim, so no channel has an owner");
    }
    *response.mutable_owner() = describe_member(*view, *owner);
  }
  co_return response;
}

Task<Result<v1::GetRingResponse>> RingHandlers::take_queue(const v1::TakeQueueRequest& /*request*/,
                                                           const Call& /*call*/) {
  LEVEE_CO_TRY(co_await membership_.take_queue());
  co_return describe_ring(*membership_.view());
}

Task<Result<v1::GreetResponse>> RingHandlers::greet(const v1::GreetRequest& request,
                                                    const Call& /*call*/) {
  return membership_.answer(request);
}

}  // namespace levee::api
