#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "archive/output.h"
#include "archive/progress.h"
#include "client/client.h"

namespace levee::archive {

// Calls `visit` with the name of each channel.
Result<> for_each_channel(client::Client& client,
                          const std::function<Result<>(const std::string& channel)>& visit);

// Writes the channels as JSON Lines, each oldest first, and gives the number of messages. No
// channels means all of them. Writes that arrive meanwhile may or may not be included.
Result<std::uint64_t> export_channels(client::Client& client, std::span<const std::string> channels,
                                      Output& output, const OnProgress& progressed);

}  // namespace levee::archive
