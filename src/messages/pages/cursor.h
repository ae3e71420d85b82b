#pragma once

#include <string_view>

#include "base/result.h"
#include "messages/snowflake.h"

namespace levee::messages {

// A position in a channel: an ID, which need not exist, or the gap before a millisecond's first ID.
class Cursor {
 public:
  static Cursor at(MessageId id) { return {id, id}; }
  static Cursor at(Time time) { return {first_id_at(time), predecessor(first_id_at(time))}; }

  // Digits are an ID, and anything else must be a time. `field` names it in the error.
  static Result<Cursor> parse(std::string_view field, std::string_view text);

  // The IDs before the cursor are those below this.
  MessageId before() const { return before_; }

  // The IDs after the cursor are those above this.
  MessageId after() const { return after_; }

 private:
  Cursor(MessageId before, MessageId after) : before_(before), after_(after) {}

  MessageId before_;
  MessageId after_;
};

}  // namespace levee::messages
