#pragma once

#include <string_view>

#include "messages/service.h"
#include "messages/unix_time.h"

namespace levee::api {

// Refuses a cursor that looks like a Unix time, unless the channel knows it as an ID. Only such a
// cursor costs a read of the store. Any text that isn't a number passes.
class CursorCheck {
 public:
  CursorCheck(messages::Service& service, const Clock& clock) : service_(service), clock_(clock) {}

  // `field` names the cursor in the error.
  Task<Result<>> for_read(std::string_view channel, std::string_view field,
                          std::string_view text) const {
    return check(channel, field, text, messages::CursorUse::kRead);
  }

  Task<Result<>> for_purge(std::string_view channel, std::string_view field,
                           std::string_view text) const {
    return check(channel, field, text, messages::CursorUse::kPurge);
  }

 private:
  Task<Result<>> check(std::string_view channel, std::string_view field, std::string_view text,
                       messages::CursorUse use) const;
  Task<Result<bool>> is_known(std::string_view channel, messages::MessageId id) const;

  messages::Service& service_;
  const Clock& clock_;
};

}  // namespace levee::api
