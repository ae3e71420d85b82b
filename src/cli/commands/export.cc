#include <unistd.h>

#include "archive/channels/accounts.h"
#include "archive/channels/listing.h"
#include "archive/exporter.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/output/progress_bar.h"
#include "cli/request/target.h"

namespace levee::cli {
namespace {

struct ExportOptions {
  Flags flags() {
    return Flags{
               {"-o,--output", &path, "The file to write, compressed if it ends in .gz or .zst"},
               {"--channel", &channels, "Only this channel; repeatable"},
               {"--account", &account, "Only this account's channels"},
               {"--author", &author, "Only this user's messages, reactions and memberships"},
           } +
           target.flags();
  }

  Result<> run() const {
    LEVEE_TRY(account ? archive::check_account_flag(*account) : Result<>());
    LEVEE_TRY(author ? check_name("--author", *author) : Result<>());

    archive::ExportSelection selection{.author = author.value_or("")};
    for (const std::string& channel : channels) {
      LEVEE_TRY(check_name("--channel", channel));
      const bool is_whole = !account || account_of(channel) == *account;
      selection.channels.insert(is_whole ? channel : archive::in_account(*account, channel));
    }

    const auto client = LEVEE_TRY(target.connect());
    LEVEE_TRY(archive::check_channels_exist(*client, selection.channels));
    if (account && channels.empty()) {
      selection.channels = LEVEE_TRY(archive::channels_of_account(*client, *account));
    }
    const auto output = LEVEE_TRY(archive::OutputFile::open(path));

    ProgressBar bar;
    const std::uint64_t count = LEVEE_TRY(archive::export_channels(
        *client, selection, *output, [&](const archive::TransferProgress& progress) {
          // Where the messages go to the terminal too, a bar would be drawn into them.
          if (path != "-" || isatty(STDOUT_FILENO) == 0) {
            bar.show(progress);
          }
        }));
    LEVEE_TRY(output->finish());
    bar.clear();

    if (author && count == 0) {
      fmt::print(stderr, "levee: there is no message by {}\n", quote(*author));
    }
    if (path != "-") {
      print_messages_done("exported", count, target.json);
    }
    return {};
  }

  Target target;
  std::string path = "-";
  std::vector<std::string> channels;
  std::optional<std::string> account;
  std::optional<std::string> author;
};

}  // namespace

Command export_command() {
  return make_command<ExportOptions>("export", "Write messages as JSON Lines, oldest first");
}

}  // namespace levee::cli
