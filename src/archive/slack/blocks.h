#pragma once

#include "archive/formats/fields.h"
#include "archive/formats/shown_text.h"

namespace levee::archive::slack {

// The words outside a message's `text`: in its blocks and attachments, a comment on a file, or an
// email. Mentions and emoji are spelled as they are in `text`.
ShownText shown_text(const Fields& message);

}  // namespace levee::archive::slack
