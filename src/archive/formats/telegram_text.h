#pragma once

#include <string>
#include <string_view>

#include "archive/formats/fields.h"
#include "archive/formats/shown_text.h"

namespace levee::archive::telegram {

// A member's text without its markup. It is a string, a list of parts, or a tree of rich text.
std::string plain_text(const Fields& object, std::string_view name);

// The words outside a message's `text`: a rich message, a poll, a checklist, a place and the like.
ShownText shown_text(const Fields& message);

}  // namespace levee::archive::telegram
