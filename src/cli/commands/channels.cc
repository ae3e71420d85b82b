#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"
#include "levee/v1/messages.pb.h"

namespace levee::cli {
namespace {

constexpr int kChannelsPerRequest = 1000;

struct ChannelsOptions {
  Flags flags() {
    return Flags{
               {"--account", &account, "Only this account's: acme has the channel acme/general"}} +
           target.flags();
  }

  Result<> run() const {
    v1::ListChannelsRequest request;
    request.set_limit(kChannelsPerRequest);
    LEVEE_TRY(set_fields(request, {{"account", account}}));
    const auto client = LEVEE_TRY(target.connect());

    v1::ListChannelsResponse all;
    do {
      const auto page = LEVEE_TRY(client->call<v1::ListChannelsResponse>(request));
      for (const v1::Channel& channel : page.channels()) {
        if (target.json) {
          *all.add_channels() = channel;
        } else {
          fmt::print("{}\n", channel.id());
        }
      }
      request.set_cursor(page.cursor());
    } while (!request.cursor().empty());

    if (target.json) {
      print_json(all);
    }
    return {};
  }

  Target target;
  std::optional<std::string> account;
};

}  // namespace

Command channels_command() {
  return make_command<ChannelsOptions>("channels", "List the channels");
}

}  // namespace levee::cli
