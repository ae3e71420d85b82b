#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"
#include "levee/v1/messages.pb.h"

namespace levee::cli {
namespace {

struct SendOptions {
  Flags flags() {
    return Flags{
               required("CHANNEL", &channel, "Where to send it"),
               required("CONTENT", &content, "What it says; after -- if it starts with a dash"),
               {"--author", &author, "Who says it"},
               {"--nonce", &nonce, "Makes the send safe to repeat"},
               {"--reply-to", &reply_to, "The ID of the message that it answers"},
               {"--mention", &mentions, "A user whom it names; may be repeated"},
               {"--metadata", &metadata, "A JSON object to keep with it"},
           } +
           target.flags();
  }

  Result<> run() const {
    v1::SendMessageRequest request;
    request.set_channel_id(LEVEE_TRY(checked_text("CHANNEL", channel)));
    request.set_author_id(LEVEE_TRY(checked_text("--author", author)));
    request.set_content(LEVEE_TRY(checked_text("CONTENT", content)));
    if (nonce) {
      request.set_nonce(LEVEE_TRY(checked_text("--nonce", *nonce)));
    }
    if (reply_to) {
      request.set_reply_to(*reply_to);
    }
    for (const std::string& user : mentions) {
      request.add_mentions(LEVEE_TRY(checked_text("--mention", user)));
    }
    if (metadata) {
      LEVEE_TRY(check_json_flag("--metadata", metadata));
      request.set_metadata(LEVEE_TRY(checked_text("--metadata", *metadata)));
    }

    const auto sent = LEVEE_TRY(target.call<v1::Message>(request, Target::MissingStore::kCreate));
    if (target.json) {
      print_json(sent);
    } else {
      fmt::print("{}\n", sent.id());
    }
    return {};
  }

  Target target;
  std::string channel;
  std::string content;
  std::string author = "cli";
  std::optional<std::string> nonce;
  std::optional<std::int64_t> reply_to;
  std::vector<std::string> mentions;
  std::optional<std::string> metadata;
};

}  // namespace

Command send_command() {
  return make_command<SendOptions>("send", "Send a message, and print its ID");
}

}  // namespace levee::cli
