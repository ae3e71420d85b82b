#include "archive/exporter.h"

#include "archive/channels/listing.h"
#include "archive/chat_lines.h"
#include "wire/json_writer.h"

namespace levee::archive {

Result<std::uint64_t> export_channels(client::Client& client, const ExportSelection& selection,
                                      OutputFile& output, const OnProgress& on_progress) {
  std::uint64_t count = 0;

  // The server's filter by author would hide the user's reactions to other people's messages.
  const auto export_one = [&](const std::string& channel) -> Result<> {
    ChatLines chat(client, channel, selection.author, output);

    const auto write_page = [&](const v1::ExportMessagesResponse& page) -> Result<> {
      std::string lines;
      for (const v1::Message& message : page.messages()) {
        LEVEE_TRY(chat.add(message));
        if (selection.author.empty() || message.author_id() == selection.author) {
          wire::append_json(lines, message);
          lines += '\n';
          ++count;
        }
      }

      on_progress({.stage = "exporting", .messages = count});
      return output.write(lines);
    };

    LEVEE_TRY(for_each_page(client, channel, write_page));
    return chat.write();
  };

  if (selection.channels.empty()) {
    LEVEE_TRY(for_each_channel(client, export_one));
  }
  for (const std::string& channel : selection.channels) {
    LEVEE_TRY(export_one(channel));
  }
  return count;
}

}  // namespace levee::archive
