#include "archive/slack/tokens.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/request/target.h"

namespace levee::cli {
namespace {

struct DropSlackTokensOptions {
  Flags flags() { return target.flags(); }

  Result<> run() const {
    const auto client = LEVEE_TRY(target.connect());
    const Result<std::uint64_t> count = archive::slack::drop_stored_tokens(*client);
    if (!count) {
      return fail(count.error().code, "{}; some tokens may be left, so run this again",
                  count.error().message);
    }

    print_messages_done("edited", *count, target.json);
    return {};
  }

  Target target;
};

}  // namespace

Command drop_slack_tokens_command() {
  return make_command<DropSlackTokensOptions>(
      "drop-slack-tokens", "Remove access tokens from the links in imported messages");
}

}  // namespace levee::cli
