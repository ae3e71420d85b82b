#pragma once

#include <string>
#include <string_view>

#include "archive/text/buffered_input.h"

// Exporters write some escapes that a JSON parser refuses. These are rewritten before it sees them:
//
//   \x0C      Telegram's spelling of a control character becomes \u000C.
//   \ud83d    Half a surrogate pair, left where a text was cut short, becomes U+FFFD.
//   \u2028    Telegram leaves two bytes of the character behind this and \u2029. They are dropped.
namespace levee::archive {

std::string with_valid_escapes(std::string_view json);

// The same for all that is still to be read from `input`.
void repair_escapes(BufferedInput& input);

}  // namespace levee::archive
