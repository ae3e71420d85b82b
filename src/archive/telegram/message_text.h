#pragma once

#include <string>
#include <string_view>

#include "archive/json/json_object.h"
#include "archive/records/visible_text.h"

namespace levee::archive::telegram {

// A member's text without its markup. It is a string, a list of parts, or a tree of rich text.
std::string plain_text(const JsonObject& object, std::string_view name);

// The words outside a message's `text`: a rich message, a poll, a checklist, a place and the like.
VisibleText visible_text(const JsonObject& message);

}  // namespace levee::archive::telegram
