#include "archive/exporter.h"

#include "archive/channels/listing.h"
#include "archive/chat_lines.h"
#include "wire/json_writer.h"

namespace levee::archive {

Result<std::uint64_t> export_channels(client::Client& client, const ExportSelection& selection,
                                      OutputFile& output, const OnProgress& on_progress) {
  std::uint64_t count = 0;

  const bool is_whole = selection.author.empty();
  const auto export_one = [&](const std::string& channel) -> Result<> {
    ChatLines chat(client, channel, output);

    const auto write_page = [&](const v1::ExportMessagesResponse& page) -> Result<> {
      std::string lines;
      for (const v1::Message& message : page.messages()) {
        LEVEE_TRY(is_whole ? chat.add(message) : Result<>());

        // A server that doesn't know the filter ignores it, and others' text must not get out.
        if (is_whole || message.author_id() == selection.author) {
          wire::append_json(lines, message);
          lines += '\n';
          ++count;
        }
      }

      on_progress({.stage = "exporting", .messages = count});
      return output.write(lines);
    };

    LEVEE_TRY(for_each_page(client, channel, write_page, selection.author));
    return is_whole ? chat.write() : Result<>();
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
