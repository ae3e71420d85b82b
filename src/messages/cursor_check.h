#pragma once

#include <string_view>

#include "base/clock.h"
#include "messages/pages/unix_time.h"
#include "messages/service.h"

namespace levee::messages {

// Refuses a cursor that looks like a Unix time, unless it is a valid ID in the channel. Only such a
// cursor costs a read of the store. Any text that isn't a number passes.
class CursorCheck {
 public:
  CursorCheck(Service& service, const Clock& clock) : service_(service), clock_(clock) {}

  // `field` names the cursor in the error.
  Task<Result<>> for_read(std::string_view channel, std::string_view field,
                          std::string_view text) const {
    return check(channel, field, text, CursorUse::kRead);
  }

  Task<Result<>> for_purge(std::string_view channel, std::string_view field,
                           std::string_view text) const {
    return check(channel, field, text, CursorUse::kPurge);
  }

 private:
  Task<Result<>> check(std::string_view channel, std::string_view field, std::string_view text,
                       CursorUse use) const;
  Task<Result<bool>> is_known(std::string_view channel, MessageId id) const;

  Service& service_;
  const Clock& clock_;
};

}  // namespace levee::messages
