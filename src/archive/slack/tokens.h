#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "client/client.h"

// Slack ends each file link in an export with "?t=xoxe-...", a token that opens all of its files.
namespace levee::archive::slack {

// Text or JSON without any parameter of a link whose value is one of Slack's tokens.
std::string without_tokens(std::string_view text);

// Edits the tokens out of every stored message that came from Slack, and gives the number of those
// that had one. It is safe to repeat.
Result<std::uint64_t> drop_stored_tokens(client::Client& client);

}  // namespace levee::archive::slack
