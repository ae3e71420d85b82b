#include "archive/telegram/chat_owners.h"

#include "archive/telegram/chat.h"
#include "archive/text/read_errors.h"
#include "base/text.h"

namespace levee::archive {

Result<> ChatOwners::check(const std::string& channel, const std::string& owner) {
  if (!owners_.contains(channel)) {
    const Result<std::string> stored = stored_owner(channel);
    if (!stored) {
      return fail(Code::kUnavailable, "{}", stored.error().message);
    }
    owners_[channel] = stored->empty() ? owner : *stored;
  }

  if (const std::string& first = owners_[channel]; first != owner) {
    return needs_flag(
        "channel {} holds the private chat of {}, and this is that of {}: give this export an "
        "--account of its own",
        quote(channel), quote(first), quote(owner));
  }
  return {};
}

Result<std::string> ChatOwners::stored_owner(const std::string& channel) {
  constexpr int kPageSize = 100;
  const std::string chat_id = channel.substr(channel.rfind('/') + 1);

  v1::ExportMessagesRequest request;
  request.set_channel_id(channel);
  request.set_limit(kPageSize);
  while (true) {
    const auto page = LEVEE_TRY(client_.call<v1::ExportMessagesResponse>(request));
    for (const v1::Message& message : page.messages()) {
      if (telegram::is_other_user(message.author_id(), chat_id) &&
          JsonObject::parse(message.metadata()).value_or(JsonObject()).has("id")) {
        return message.author_id();
      }
    }

    if (!page.has_cursor()) {
      return "";
    }
    request.set_cursor(page.cursor());
  }
}

}  // namespace levee::archive
