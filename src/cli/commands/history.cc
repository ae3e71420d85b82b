#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/message_line.h"
#include "cli/output/print.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"
#include "levee/v1/chat.pb.h"
#include "levee/v1/messages.pb.h"
#include "messages/pages/page.h"

namespace levee::cli {
namespace {

// Oldest first, as a chat shows it.
void print_page(const v1::ListMessagesResponse& page) {
  if (page.has_older()) {
    fmt::print(stderr, "(older: --before {})\n", page.older());
  }

  for (int index = page.messages_size() - 1; index >= 0; --index) {
    print_message_line(page.messages(index), /*names_channel=*/false);
  }

  if (page.has_newer()) {
    fmt::print(stderr, "(newer: --after {})\n", page.newer());
  }
}

struct HistoryOptions {
  Flags flags() {
    return Flags{
               required("CHANNEL", &channel, "The channel to read"),
               {"--limit", &limit, "How many messages, 1 to 100"},
               {"--before", &before, "An ID or a time: the messages just before it"},
               {"--after", &after, "An ID or a time: the messages just after it"},
               {"--around", &around, "An ID or a time: the messages on both sides of it"},
               {"--thread", &thread, "An ID: only the replies to that message"},
               {.name = "--no-replies",
                .target = &without_replies,
                .help = "Leave out the replies",
                .excludes = "--thread"},
           } +
           target.flags();
  }

  Result<> run() const {
    LEVEE_TRY(check_range("--limit", limit, 1, messages::kMaxPageLimit));

    if (thread) {
      v1::ListRepliesRequest request;
      request.set_id(*thread);
      return show_page(request);
    }

    v1::ListMessagesRequest request;
    if (without_replies) {
      request.set_replies(false);
    }
    return show_page(request);
  }

  template <class Request>
  Result<> show_page(Request& request) const {
    request.set_channel_id(LEVEE_TRY(checked_text("CHANNEL", channel)));
    request.set_limit(static_cast<int>(limit));
    if (before) {
      request.set_before(printable(*before));
    }
    if (after) {
      request.set_after(printable(*after));
    }
    if (around) {
      request.set_around(printable(*around));
    }

    const auto page = LEVEE_TRY(target.call<v1::ListMessagesResponse>(request));
    target.json ? print_json(page) : print_page(page);
    return {};
  }

  Target target;
  std::string channel;
  std::int64_t limit = messages::kDefaultPageLimit;
  std::optional<std::string> before;
  std::optional<std::string> after;
  std::optional<std::string> around;
  std::optional<std::int64_t> thread;
  bool without_replies = false;
};

}  // namespace

Command history_command() {
  return make_command<HistoryOptions>("history",
                                      "Print a page of a channel, by default its newest");
}

}  // namespace levee::cli
