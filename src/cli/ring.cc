#include "base/text.h"
#include "cli/command.h"
#include "cli/target.h"
#include "levee/v1/ring.pb.h"

namespace levee::cli {
namespace {

void print_ring(const v1::GetRingResponse& ring) {
  constexpr std::string_view kRow = "{:<6}{:<24}{}\n";

  fmt::print(kRow, "NODE", "ADDRESS", "STATE");
  for (const v1::Member& member : ring.members()) {
    const std::string state = member.up() ? "up" : "down: " + printable(member.problem());
    fmt::print(kRow, member.has_node_id() ? std::to_string(member.node_id()) : "?",
               printable(member.address()), state + (member.answering() ? " (this node)" : ""));
  }
}

struct RingOptions {
  Flags flags() {
    return Flags{{"CHANNEL", &channel, "Also say who owns this one"}} + target.flags();
  }

  Result<> run() const {
    v1::GetRingRequest request;
    if (channel) {
      request.set_channel(LEVEE_TRY(checked_text("CHANNEL", *channel)));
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
};

}  // namespace

Command ring_command() {
  return make_command<RingOptions>("ring", "Show the ring's members, and who owns a channel");
}

}  // namespace levee::cli
