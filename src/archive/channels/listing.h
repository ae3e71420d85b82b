#pragma once

#include <functional>
#include <set>
#include <string>

#include "client/client.h"
#include "levee/v1/chat.pb.h"
#include "levee/v1/messages.pb.h"

// Lists the channels of a store, their messages, and who reacted to those.
namespace levee::archive {

// The highest `limit` that lists take.
inline constexpr int kListedAtOnce = 1000;

// Calls `visit` with each response of a list, following its cursor to the end.
template <class Response, class Request, class Visit>
Result<> for_each_response(client::Client& client, Request request, const Visit& visit) {
  while (true) {
    const Response response = LEVEE_TRY(client.call<Response>(request));
    LEVEE_TRY(visit(response));

    if (!response.has_cursor()) {
      return {};
    }
    request.set_cursor(response.cursor());
  }
}

// Calls `visit` with the name of each channel.
Result<> for_each_channel(client::Client& client,
                          const std::function<Result<>(const std::string& channel)>& visit);

// Calls `visit` with each page of a channel's messages, oldest first.
Result<> for_each_page(client::Client& client, const std::string& channel,
                       const std::function<Result<>(const v1::ExportMessagesResponse&)>& visit);

// Calls `visit` with each page of the users who reacted to a message with the emoji. A missing
// message has none.
Result<> for_each_reactor_page(
    client::Client& client, const std::string& channel, std::int64_t id, const std::string& emoji,
    const std::function<Result<>(const v1::ListReactorsResponse&)>& visit);

// How many users did so, including those whom an import didn't name.
Result<std::int64_t> count_reactions(client::Client& client, const std::string& channel,
                                     std::int64_t id, const std::string& emoji);

// Fails, and names the channel, if one of them has never been written to.
Result<> check_channels_exist(client::Client& client, std::set<std::string> channels);

// Fails if the account has no channels.
Result<std::set<std::string>> channels_of_account(client::Client& client,
                                                  const std::string& account);

}  // namespace levee::archive
