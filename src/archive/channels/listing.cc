#include "archive/channels/listing.h"

#include "archive/channels/accounts.h"
#include "base/text.h"

namespace levee::archive {

Result<> for_each_channel(client::Client& client,
                          const std::function<Result<>(const std::string& channel)>& visit) {
  v1::ListChannelsRequest request;
  request.set_limit(kListedAtOnce);

  return for_each_response<v1::ListChannelsResponse>(
      client, request, [&](const v1::ListChannelsResponse& page) -> Result<> {
        for (const v1::Channel& channel : page.channels()) {
          LEVEE_TRY(visit(channel.id()));
        }
        return {};
      });
}

Result<> for_each_page(client::Client& client, const std::string& channel,
                       const std::function<Result<>(const v1::ExportMessagesResponse&)>& visit) {
  v1::ExportMessagesRequest request;
  request.set_channel_id(channel);
  return for_each_response<v1::ExportMessagesResponse>(client, request, visit);
}

Result<> for_each_reactor_page(
    client::Client& client, const std::string& channel, std::int64_t id, const std::string& emoji,
    const std::function<Result<>(const v1::ListReactorsResponse&)>& visit) {
  v1::ListReactorsRequest request;
  request.set_channel_id(channel);
  request.set_id(id);
  request.set_emoji(emoji);
  request.set_limit(kListedAtOnce);

  const Result<> listed = for_each_response<v1::ListReactorsResponse>(client, request, visit);
  return !listed && listed.error().code == Code::kNotFound ? Result<>() : listed;
}

Result<std::int64_t> count_reactions(client::Client& client, const std::string& channel,
                                     std::int64_t id, const std::string& emoji) {
  v1::GetMessageRequest request;
  request.set_channel_id(channel);
  request.set_id(id);

  const Result<v1::Message> message = client.call<v1::Message>(request);
  if (!message && message.error().code != Code::kNotFound) {
    return Failure(message.error());
  }

  if (message) {
    for (const v1::Reaction& reaction : message->reactions()) {
      if (reaction.emoji() == emoji) {
        return reaction.count();
      }
    }
  }
  return 0;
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
  v1::ListChannelsRequest request;
  request.set_account(account);
  request.set_limit(kListedAtOnce);

  std::set<std::string> channels;
  LEVEE_TRY(for_each_response<v1::ListChannelsResponse>(
      client, request, [&](const v1::ListChannelsResponse& page) {
        for (const v1::Channel& channel : page.channels()) {
          if (account_of(channel.id()) == account) {
            channels.insert(channel.id());
          }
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
