#pragma once

#include <string>
#include <string_view>

#include "archive/text/buffered_input.h"

namespace levee::archive {

// Fails unless ICU knows an encoding by this name.
Result<> check_encoding(const std::string& name);

// Makes `input` give UTF-8. The text is in the encoding that its byte-order mark names, or else in
// `encoding`, or else in UTF-8. Returns false if a mark overrules `encoding`.
//
// Bytes that are not valid in `encoding` fail a later read with kFailedPrecondition.
Result<bool> decode(BufferedInput& input, const std::string& encoding);

// The error for text that was assumed to be UTF-8, and isn't.
inline constexpr std::string_view kNeedsEncoding =
    "it is not UTF-8 text: give --encoding, such as windows-1252, shift_jis or utf-16le, and name "
    "only the files that have that encoding";

// Converts to Unicode's normal form C. That is needed because macOS decomposes the accents in a
// file's name.
std::string to_nfc(std::string_view text);

// What a program would show if it took the bytes of `text` to be in `encoding`.
std::string misread_as(const char* encoding, std::string_view text);

}  // namespace levee::archive
