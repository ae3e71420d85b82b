#include "archive/exporter.h"

#include "levee/v1/messages.pb.h"
#include "wire/json_writer.h"

namespace levee::archive {

Result<> for_each_channel(client::Client& client,
                          const std::function<Result<>(const std::string& channel)>& visit) {
  constexpr int kChannelsAtOnce = 1000;

  v1::ListChannelsRequest request;
  request.set_limit(kChannelsAtOnce);
  while (true) {
    const auto response = LEVEE_TRY(client.call<v1::ListChannelsResponse>(request));
    for (const v1::Channel& channel : response.channels()) {
      LEVEE_TRY(visit(channel.id()));
    }

    if (!response.has_cursor()) {
      return {};
    }
    request.set_cursor(response.cursor());
  }
}

Result<std::uint64_t> export_channels(client::Client& client, std::span<const std::string> channels,
                                      Output& output, const OnProgress& progressed) {
  std::uint64_t count = 0;

  const auto export_one = [&](const std::string& channel) -> Result<> {
    v1::ExportMessagesRequest request;
    request.set_channel_id(channel);

    while (true) {
      const auto response = LEVEE_TRY(client.call<v1::ExportMessagesResponse>(request));
      std::string lines;
      for (const v1::Message& message : response.messages()) {
        wire::append_json(lines, message);
        lines += '\n';
      }
      LEVEE_TRY(output.write(lines));

      count += response.messages_size();
      progressed({.stage = "exporting", .messages = count});
      if (!response.has_cursor()) {
        return {};
      }
      request.set_cursor(response.cursor());
    }
  };

  if (channels.empty()) {
    LEVEE_TRY(for_each_channel(client, export_one));
  }
  for (const std::string& channel : channels) {
    LEVEE_TRY(export_one(channel));
  }
  return count;
}

}  // namespace levee::archive
