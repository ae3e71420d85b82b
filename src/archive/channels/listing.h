#pragma once

#include <functional>
#include <set>
#include <string>

#include "client/client.h"
#include "levee/v1/messages.pb.h"

// Lists the channels of a store, and their messages.
namespace levee::archive {

// Calls `visit` with the name of each channel.
Result<> for_each_channel(client::Client& client,
                          const std::function<Result<>(const std::string& channel)>& visit);

// Calls `visit` with each page of a channel's messages, oldest first.
Result<> for_each_page(client::Client& client, const std::string& channel,
                       const std::function<Result<>(const v1::ExportMessagesResponse&)>& visit);

// Fails, and names the channel, if one of them has never been written to.
Result<> check_channels_exist(client::Client& client, std::set<std::string> channels);

// Fails if the account has no channels.
Result<std::set<std::string>> channels_of_account(client::Client& client,
                                                  const std::string& account);

}  // namespace levee::archive
