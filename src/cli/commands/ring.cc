#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"
#include "levee/v1/ring.pb.h"

namespace levee::cli {
namespace {

void print_ring(const v1::GetRingResponse& ring) {
  constexpr std::string_view kRow = "{:<6}{:<24}{}\n";

  fmt::print(kRow, "NODE", "ADDRESS", "STATE");
  for (const v1::Member& member : ring.members()) {
    const std::string state = member.up() ? "up" : "down: " + printable(member.problem());
    fmt::print(kRow, member.node_id(), printable(member.address()),
               state + (member.holds_queue() ? ", holds the job queue" : "") +
                   (member.answering() ? " (this node)" : ""));
  }
}

struct RingOptions {
  Flags flags() {
    const Flags own = {
        {"CHANNEL", &channel, "Also say who owns this one"},
        {"--take-queue", &takes_queue, "Make the job queue of the node that is asked the ring's"},
    };
    return own + target.flags();
  }

  Result<> run() const {
    v1::GetRingRequest request;
    if (channel) {
      request.set_channel(LEVEE_TRY(checked_text("CHANNEL", *channel)));
    }

    if (takes_queue) {
      LEVEE_TRY(target.call<v1::GetRingResponse>(v1::TakeQueueRequest()));
    }

    const auto ring = LEVEE_TRY(target.call<v1::GetRingResponse>(request));
    if (target.json) {
      print_json(ring);
      return {};
    }

    print_ring(ring);
    if (channel) {
      fmt::print("\n{} belongs to node {} at {}\n", *channel, ring.owner().node_id(),
                 printable(ring.owner().address()));
    }
    return {};
  }

  Target target;
  std::optional<std::string> channel;
  bool takes_queue = false;
};

}  // namespace

Command ring_command() {
  return make_command<RingOptions>("ring", "Show the ring's members, and who owns a channel");
}

}  // namespace levee::cli
