#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"

namespace levee::api {

// Whom a call is made for, as its token says. The default is a caller who is confined to nothing
// and never expires, such as a command that runs with --data. Any thread may read it.
struct Principal {
  // Only this account's channels and jobs. Empty for every account's.
  std::string account;

  // An end user, who has only the channels of which they are a member. Empty for a service.
  std::string user;

  std::optional<Time> expires_at;

  // Set when a reload has removed the token, one of its scopes, or the key that signed it.
  // Callbacks run on the thread that reloads.
  std::stop_token revoked;

  bool is_end_user() const { return !user.empty(); }
  bool is_confined() const { return !account.empty() || is_end_user(); }

  // Whether the channel is within `account`. It says nothing of membership.
  bool covers_channel(std::string_view channel) const;

  // Fails with kUnauthenticated once the token has expired or been revoked.
  Result<> check_valid(Time now) const;
};

}  // namespace levee::api
