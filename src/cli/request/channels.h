#pragma once

#include <optional>
#include <string>

#include "client/client.h"

// The API takes any name for a channel or an account. These keep a command that deletes or
// searches from reporting success for a misspelled one. A token that may not read passes them.
namespace levee::cli {

// Fails with kNotFound unless the channel is listed. The error offers a similar name, and ends with
// `advice`, which is a sentence or empty.
Result<> require_channel(client::Client& client, const std::string& name, std::string_view advice);

// Likewise, unless the account has a channel, or has had a job or a setting.
Result<> require_account_in_use(client::Client& client, const std::string& id,
                                std::string_view advice);

// The account of a command that reads channels and wasn't told whose: the only one that has any.
// Fails if there may be several. Gives nothing if the token may not list channels.
Result<std::optional<std::string>> sole_account_with_channels(client::Client& client);

}  // namespace levee::cli
