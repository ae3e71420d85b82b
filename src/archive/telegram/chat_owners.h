#pragma once

#include <map>
#include <string>

#include "client/client.h"

namespace levee::archive {

// Telegram names a private chat after the other person, so two people's chats with a third have the
// same name. This class keeps such chats from merging.
class ChatOwners {
 public:
  explicit ChatOwners(client::Client& client) : client_(client) {}

  // Fails with kFailedPrecondition if the channel is someone else's chat, in the store or earlier
  // in this import.
  Result<> check(const std::string& channel, const std::string& owner);

 private:
  // Empty if the channel has no such chat.
  Result<std::string> stored_owner(const std::string& channel);

  client::Client& client_;
  std::map<std::string, std::string> owners_;  // By channel.
};

}  // namespace levee::archive
