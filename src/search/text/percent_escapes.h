#pragma once

#include <string>
#include <string_view>

namespace levee::search {

// Decodes the percent-escapes of the URLs in a text: all that follow a slash with no space between.
// Elsewhere it decodes only a space or UTF-8 beyond ASCII, as in a piece of a URL, so that code
// such as `n%60` stays as it is. The result may be broken UTF-8.
std::string decode_percent_escapes(std::string_view text);

}  // namespace levee::search
