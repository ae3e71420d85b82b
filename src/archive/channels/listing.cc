#include "archive/channels/listing.h"

#include "archive/channels/accounts.h"
#include "base/text.h"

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

Result<> for_each_page(client::Client& client, const std::string& channel,
                       const std::function<Result<>(const v1::ExportMessagesResponse&)>& visit) {
  v1::ExportMessagesRequest request;
  request.set_channel_id(channel);
  while (true) {
    const auto response = LEVEE_TRY(client.call<v1::ExportMessagesResponse>(request));
    LEVEE_TRY(visit(response));

    if (!response.has_cursor()) {
      return {};
    }
    request.set_cursor(response.cursor());
  }
}

Result<> check_channels_exist(client::Client& client, std::set<std::string> channels) {
  if (channels.empty()) {
    return {};
  }

  LEVEE_TRY(for_each_channel(client, [&](const std::string& channel) {
    channels.erase(channel);
    return Result<>();
  }));
  if (!channels.empty()) {
    return fail(Code::kNotFound, "there is no channel {}; `levee channels` lists them",
                quote(*channels.begin()));
  }
  return {};
}

Result<std::set<std::string>> channels_of_account(client::Client& client,
                                                  const std::string& account) {
  std::set<std::string> channels;
  LEVEE_TRY(for_each_channel(client, [&](const std::string& channel) {
    if (account_of(channel) == account) {
      channels.insert(channel);
    }
    return Result<>();
  }));

  if (channels.empty()) {
    return fail(Code::kNotFound, "account {} has no channels; `levee channels` lists them all",
                quote(account));
  }
  return channels;
}

}  // namespace levee::archive
