#pragma once

#include "api/frontend/frontend.h"
#include "api/handlers/live_handlers.h"
#include "live/ring_network.h"

namespace levee::server {

// A server's parts for live updates. Construct it before the first write.
class LiveUpdates {
 public:
  LiveUpdates(messages::Service& messages, cluster::Membership& membership,
              const api::Frontend::Context& context)
      : network_(membership),
        hub_({messages, network_, context.loops, context.clock, context.metrics}),
        relay_(hub_),
        handlers_(context.dispatcher, hub_, relay_) {}

  // Call it once no call is in flight, while the loops are running. Blocks.
  void stop() {
    relay_.stop();
    hub_.stop();
  }

 private:
  live::RingNetwork network_;
  live::Hub hub_;
  live::Relay relay_;
  api::LiveHandlers handlers_;
};

}  // namespace levee::server
