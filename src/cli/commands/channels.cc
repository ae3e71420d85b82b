#include "archive/channels/listing.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/request/target.h"
#include "levee/v1/messages.pb.h"

namespace levee::cli {
namespace {

struct ChannelsOptions {
  Flags flags() { return target.flags(); }

  Result<> run() const {
    const auto client = LEVEE_TRY(target.connect());

    v1::ListChannelsResponse all;
    LEVEE_TRY(archive::for_each_channel(*client, [&](const std::string& channel) -> Result<> {
      if (target.json) {
        all.add_channels()->set_id(channel);
      } else {
        fmt::print("{}\n", channel);
      }
      return {};
    }));

    if (target.json) {
      print_json(all);
    }
    return {};
  }

  Target target;
};

}  // namespace

Command channels_command() {
  return make_command<ChannelsOptions>("channels", "List the channels");
}

}  // namespace levee::cli
