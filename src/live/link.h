#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "base/random.h"
#include "live/context.h"
#include "live/event.h"

namespace levee::live {

// One loop's session on another node, by which it gets the events of that node's topics. Relay is
// the other end. It belongs to that loop.
class Link {
 public:
  using OnEvents = std::function<void(const std::string& topic, std::vector<Event> events)>;

  Link(Network& network, int node, std::stop_token stop)
      : network_(network), node_(node), stop_(std::move(stop)) {}

  // Gives the version above which the topic's changes will come.
  Task<Result<Version>> attach(std::string topic);
  void detach(std::string topic);

  // Pulls events until a pull fails. Events may then have been lost, and the link is of no more
  // use.
  Task<> pull(OnEvents on_events);

  // Every event of the attached topics up to here has been passed to `on_events`.
  Version watermark() const { return watermark_; }

 private:
  Network& network_;
  const int node_;
  const std::stop_token stop_;
  const std::uint64_t session_ = random_number();

  std::int64_t serial_ = 0;
  std::deque<v1::PullEventsRequest::Detachment> detachments_;  // For the next pulls.
  Version watermark_ = kBeforeAll;
};

}  // namespace levee::live
