#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/request/channels.h"
#include "cli/request/confirm.h"
#include "cli/request/target.h"
#include "levee/v1/messages.pb.h"
#include "messages/pages/page.h"

namespace levee::cli {
namespace {

// The server takes any time in the future as its own present.
constexpr const char* kFarFuture = "9999-01-01T00:00:00Z";

struct PurgeOptions {
  Flags flags() {
    return Flags{
               required("CHANNEL", &channel, "The channel to purge"),
               {"--before", &before, "An ID or a time: delete the messages before it"},
               {.name = "--all",
                .target = &all,
                .help = "Delete all of its messages",
                .excludes = "--before"},
               {"--yes", &yes, "Don't ask first"},
           } +
           target.flags();
  }

  Result<> run() const {
    LEVEE_TRY(check_name("CHANNEL", channel));
    if (!before && !all) {
      return invalid("give --before or --all");
    }

    v1::PurgeMessagesRequest request;
    request.set_channel_id(channel);
    request.set_before(before.value_or(kFarFuture));
    const auto cursor = LEVEE_TRY(messages::Cursor::parse("--before", request.before()));

    const auto client = LEVEE_TRY(target.connect());
    LEVEE_TRY(require_channel(*client, channel, ""));
    if (!yes) {
      const std::string bound = all ? "" : " from before " + format_time(time_of(cursor.before()));
      LEVEE_TRY(confirm(fmt::format("delete every message of channel {}{}", quote(channel), bound),
                        "nothing was purged"));
    }

    const auto purged = LEVEE_TRY(client->call<v1::PurgeMessagesResponse>(request));
    if (target.json) {
      print_json(purged);
    } else {
      fmt::print("purged the messages before {} ({})\n", purged.before(),
                 format_time(time_of(messages::MessageId{purged.before()})));
    }
    return {};
  }

  Target target;
  std::string channel;
  std::optional<std::string> before;
  bool all = false;
  bool yes = false;
};

}  // namespace

Command purge_command() {
  return make_command<PurgeOptions>("purge", "Delete a channel's messages up to an ID or a time");
}

}  // namespace levee::cli
