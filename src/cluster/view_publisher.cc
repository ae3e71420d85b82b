#include "cluster/view_publisher.h"

#include <set>

namespace levee::cluster {
namespace {

// Channel ownership depends on these node IDs and nothing else.
std::set<int> owners_in(const View& view) {
  std::set<int> node_ids;
  for (const Member& member : view.members) {
    node_ids.insert(member.node_id);
  }
  return node_ids;
}

}  // namespace

ViewPublisher::ViewPublisher(Loop& loop, Clock& clock, Metrics& metrics)
    : loop_(loop),
      clock_(clock),
      members_up_(metrics.gauge("levee_ring_members_up", "Nodes that are up, this one included.")),
      view_(std::make_shared<const View>()) {}

void ViewPublisher::publish(View next) {
  std::vector<std::stop_source> outdated;
  if (owners_in(next) != owners_in(*current())) {
    outdated.push_back(std::exchange(owners_changed_, {}));
  }
  if (next.holds_queue != current()->holds_queue) {
    outdated.push_back(std::exchange(queue_moved_, {}));
  }
  next.owners_changed = owners_changed_.get_token();
  next.queue_moved = queue_moved_.get_token();
  members_up_.Set(static_cast<double>(std::ranges::count_if(next.members, &Member::is_up)));

  // The view is replaced first, so that whoever is woken finds the new owners.
  view_ = std::make_shared<const View>(std::move(next));
  std::ranges::for_each(outdated, &std::stop_source::request_stop);
  published_.notify_all();
}

Task<bool> ViewPublisher::changed(std::shared_ptr<const View> seen,
                                  SteadyClock::time_point deadline) {
  if (!loop_.is_current()) {
    co_return co_await run_on(loop_, changed(std::move(seen), deadline));
  }

  const auto left = std::chrono::ceil<Duration>(deadline - SteadyClock::now());
  if (current() == seen && left > Duration(0)) {
    co_await published_.wait_for(clock_, left);
  }
  co_return left > Duration(0) && current() != seen;
}

}  // namespace levee::cluster
