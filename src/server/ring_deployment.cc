#include "server/ring_deployment.h"

#include <algorithm>

#include "wire/erasure_types.h"

namespace levee::server {

Task<Result<messages::Erased>> RingDeployment::erase(std::string_view channel,
                                                     messages::Erase write) {
  cluster::Forwarder* const forwarder = parts_.dispatcher.forwarder();
  if (forwarder != nullptr && !owns(channel)) {
    const v1::EraseInChannelRequest request = wire::to_request(channel, write);

    // Without an answer, the channel has just become this node's.
    if (const cluster::Forwarder::Answer answer =
            co_await forwarder->forward({.channel = channel, .message = request})) {
      const cluster::Forwarder::Reply reply = LEVEE_CO_TRY(*answer);
      co_return wire::to_erased(LEVEE_CO_TRY(wire::parse_reply<v1::ErasureCounts>(*reply)));
    }
  }
  co_return co_await parts_.messages.erase(channel, std::move(write));
}

Task<Result<v1::ErasureStep>> RingDeployment::erase_jobs(v1::EraseJobsRequest request) {
  co_return co_await call_queue_holder(request);
}

// Messages are in an embedded store only while there is one node. So another node's files matter
// only for the jobs, and other erasures needn't wait for the node that holds them.
Task<Result<v1::ErasureStep>> RingDeployment::scrub_files(v1::ScrubFilesRequest request) {
  if (wire::erases_jobs(request.erasure())) {
    co_return co_await call_queue_holder(request);
  }
  co_return parts_.scrubber.scrub_for(request);
}

Task<Result<v1::ErasureStep>> RingDeployment::call_queue_holder(const wire::Proto& request) {
  const api::Operation& operation = *parts_.dispatcher.operation_for(request);
  const api::Call call;

  const api::Reply reply = LEVEE_CO_TRY(co_await parts_.dispatcher.call(operation, request, call));
  co_return wire::parse_reply<v1::ErasureStep>(*reply);
}

Task<Result<erasure::Stores>> RingDeployment::stores() {
  const migration::StoreRoutePtr route = LEVEE_CO_TRY(co_await parts_.migrator.confirmed_route());

  erasure::Stores stores{.is_migrating = route->is_migrating(), .primary_url = route->primary_url};
  stores.all.emplace_back(route, route->primary);
  if (stores.is_migrating && route->secondary != nullptr) {
    stores.all.emplace_back(route, route->secondary);
  }
  co_return stores;
}

std::optional<Time> RingDeployment::in_doubt_until(Time time) const {
  const std::vector<messages::InDoubtPeriod> periods =
      parts_.ring.membership().in_doubt_periods_at(time);
  if (periods.empty()) {
    return std::nullopt;
  }
  return std::ranges::max(periods, {}, &messages::InDoubtPeriod::watched_until).watched_until;
}

}  // namespace levee::server
