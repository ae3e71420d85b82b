#pragma once

#include "archive/json/json_object.h"
#include "archive/records/visible_text.h"

namespace levee::archive::slack {

// The words outside a message's `text`: in its blocks and attachments, a comment on a file, or an
// email. Mentions and emoji are spelled as they are in `text`.
VisibleText visible_text(const JsonObject& message);

}  // namespace levee::archive::slack
