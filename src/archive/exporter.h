#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "archive/output.h"
#include "archive/progress.h"
#include "client/client.h"
#include "levee/v1/messages.pb.h"

namespace levee::archive {

// Calls `visit` with the name of each channel.
Result<> for_each_channel(client::Client& client,
                          const std::function<Result<>(const std::string& channel)>& visit);

// Calls `visit` with each page of a channel's messages, oldest first.
Result<> for_each_page(client::Client& client, const std::string& channel,
                       const std::function<Result<>(const v1::ExportMessagesResponse&)>& visit);

// Fails with the name of one that has never been written to.
Result<> check_channels_exist(client::Client& client, std::set<std::string> channels);

// Fails if it has none.
Result<std::set<std::string>> channels_of_account(client::Client& client,
                                                  const std::string& account);

struct ExportSelection {
  std::set<std::string> channels;  // None means all.
  std::string author;              // Empty means any.
};

// Writes the channels as JSON Lines, each oldest first, and gives the number of messages. Writes
// that arrive meanwhile may or may not be included.
Result<std::uint64_t> export_channels(client::Client& client, const ExportSelection& selection,
                                      Output& output, const OnProgress& progressed);

}  // namespace levee::archive
