#include "search/text/unicode.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include <absl/strings/ascii.h>
#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>
#include <unicode/utf8.h>

#include "base/result.h"

namespace levee::search::unicode {
namespace {

constexpr char32_t kFirstNonAscii = 0x80;
constexpr char32_t kReplacementCharacter = 0xfffd;
constexpr char32_t kKanaVoicedMark = 0x3099;
constexpr char32_t kKanaSemiVoicedMark = 0x309a;
constexpr char32_t kArabicTatweel = 0x0640;  // It only stretches a word.

// Normalization sorts the marks on a letter in quadratic time. Those beyond this many are dropped.
// It is the bound of Unicode's Stream-Safe Text Format, and no language comes near it.
constexpr int kMaxMarksInARow = 30;

struct Respelling {
  char32_t code;
  std::string_view text;
};

// NFKC would make a combining accent of the first, and join the others to the word before them.
constexpr auto kSignRespellings = std::to_array<Respelling>({
    {U'\u00b4', "'"},     // An acute accent by itself, which is often typed for an apostrophe.
    {U'\u2120', " sm "},  // Service mark
    {U'\u2122', " tm "},  // Trade mark
});

// Small letters that Unicode doesn't decompose, as people type them on a keyboard that lacks them.
constexpr auto kLetterRespellings = std::to_array<Respelling>({
    {U'ß', "ss"},          {U'æ', "ae"}, {U'ð', "d"},           {U'ø', "o"}, {U'þ', "th"},
    {U'đ', "d"},           {U'ħ', "h"},  {U'ı', "i"},           {U'ł', "l"}, {U'ŋ', "n"},
    {U'œ', "oe"},          {U'ŧ', "t"},  {U'ƙ', "k"},           {U'ɓ', "b"}, {U'ɗ', "d"},
    {U'ѐ', "е"},  // The other Cyrillic letters with marks, such as й and ї, stay distinct.
    {U'ё', "е"},           {U'ѝ', "и"},  {U'\u0629', "\u0647"},  // Teh marbuta as heh
    {U'\u0649', "\u064a"},                                       // Alef maksura as yeh
    {U'\u0671', "\u0627"},                                       // Alef wasla as alef
    {U'\u06a9', "\u0643"},                                       // Persian kaf as Arabic kaf
    {U'\u06cc', "\u064a"},                                       // Persian yeh as Arabic yeh
});

template <const auto& kTable>
std::optional<std::string_view> respelled(char32_t code) {
  static_assert(std::ranges::is_sorted(kTable, {}, &Respelling::code));
  const auto found = std::ranges::lower_bound(kTable, code, {}, &Respelling::code);
  return found != kTable.end() && found->code == code ? std::optional(found->text) : std::nullopt;
}

const icu::Normalizer2& nfkc() {
  static const icu::Normalizer2* const normalizer = [] {
    UErrorCode status = U_ZERO_ERROR;
    return icu::Normalizer2::getNFKCInstance(status);
  }();
  LEVEE_CHECK(normalizer != nullptr);
  return *normalizer;
}

UScriptCode script_of(char32_t code) {
  UErrorCode status = U_ZERO_ERROR;
  return uscript_getScript(code, &status);
}

// Marks that belong to no one script are "inherited": those of Latin, and Arabic's vowels.
bool marks_are_accents(UScriptCode script) {
  return script == USCRIPT_INHERITED || script == USCRIPT_LATIN || script == USCRIPT_GREEK ||
         script == USCRIPT_ARABIC || script == USCRIPT_HEBREW || script == USCRIPT_SYRIAC;
}

Kind kind_of_mark(char32_t code) {
  const bool is_voicing = code == kKanaVoicedMark || code == kKanaSemiVoicedMark;
  return !is_voicing && marks_are_accents(script_of(code)) ? Kind::kAccent : Kind::kMark;
}

// A script has no spaces if a line may break between its letters. Korean has them, but attaches
// particles to its words.
Kind kind_of_caseless_letter(char32_t code) {
  if (code == kArabicTatweel) {
    return Kind::kAccent;
  }
  if (code >= U'\u02b9' && code <= U'\u02bf') {
    return Kind::kSeparator;  // Apostrophes that Unicode counts as letters.
  }

  switch (u_getIntPropertyValue(code, UCHAR_LINE_BREAK)) {
    case U_LB_IDEOGRAPHIC:                   // Han and kana
    case U_LB_CONDITIONAL_JAPANESE_STARTER:  // Small kana
    case U_LB_NONSTARTER:                    // Iteration marks
    case U_LB_COMPLEX_CONTEXT:               // Thai, Lao, Khmer and Myanmar
    case U_LB_H2:                            // The rest are Hangul.
    case U_LB_H3:
    case U_LB_JL:
    case U_LB_JV:
    case U_LB_JT:
      return Kind::kUnspaced;
    default:
      return Kind::kLowercase;
  }
}

// Skin tones aren't pictographic, so they are separators.
Kind kind_of_symbol(char32_t code) {
  if (u_hasBinaryProperty(code, UCHAR_EXTENDED_PICTOGRAPHIC)) {
    return Kind::kEmoji;
  }
  return u_hasBinaryProperty(code, UCHAR_REGIONAL_INDICATOR) ? Kind::kFlagHalf : Kind::kSeparator;
}

char32_t without_accents(char32_t code) {
  icu::UnicodeString parts;
  const bool has_accents =
      marks_are_accents(script_of(code)) && nfkc().getDecomposition(code, parts);
  return has_accents ? parts.char32At(0) : code;
}

void append_utf8(std::string& out, char32_t code) {
  std::array<char, U8_MAX_LENGTH> bytes{};
  std::size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, code);
  out.append(bytes.data(), size);
}

// Valid UTF-8 with only the characters that normalization should see.
std::string visible_text(std::string_view text) {
  std::string visible;
  visible.reserve(text.size());

  int marks = 0;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    text.remove_prefix(bytes);

    if (code < kFirstNonAscii) {
      marks = 0;
      visible += static_cast<char>(code);
    } else if (const auto sign = respelled<kSignRespellings>(code)) {
      marks = 0;
      visible += *sign;
    } else if (!u_hasBinaryProperty(code, UCHAR_DEFAULT_IGNORABLE_CODE_POINT)) {
      marks = nfkc().hasBoundaryBefore(code) ? 0 : marks + 1;
      if (marks <= kMaxMarksInARow) {
        append_utf8(visible, code);
      }
    }
  }
  return visible;
}

}  // namespace

Character first_character(std::string_view text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  std::size_t size = 0;
  UChar32 code = 0;
  U8_NEXT(bytes, size, text.size(), code);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's macro.
  return {code < 0 ? kReplacementCharacter : static_cast<char32_t>(code), size};
}

Kind kind_of(char32_t code) {
  switch (u_charType(code)) {
    case U_LOWERCASE_LETTER:
      return Kind::kLowercase;
    case U_UPPERCASE_LETTER:
    case U_TITLECASE_LETTER:
      return Kind::kUppercase;
    case U_DECIMAL_DIGIT_NUMBER:
      return Kind::kDigit;
    case U_OTHER_LETTER:
    case U_MODIFIER_LETTER:
    case U_LETTER_NUMBER:
      return kind_of_caseless_letter(code);
    case U_NON_SPACING_MARK:
    case U_COMBINING_SPACING_MARK:
    case U_ENCLOSING_MARK:
      return kind_of_mark(code);
    default:
      return kind_of_symbol(code);
  }
}

bool is_space(char32_t code) {
  return u_isUWhiteSpace(code);
}

std::string normalize(std::string_view text) {
  const std::string visible = visible_text(text);

  std::string normal;
  icu::StringByteSink<std::string> sink(&normal, visible.size());
  UErrorCode status = U_ZERO_ERROR;
  nfkc().normalizeUTF8(0, visible, sink, nullptr, status);
  LEVEE_CHECK(U_SUCCESS(status));
  return normal;
}

void append_folded(std::string& out, char32_t code) {
  if (code < kFirstNonAscii) {
    out += absl::ascii_tolower(code);
    return;
  }

  const Kind kind = kind_of(code);
  if (kind == Kind::kDigit) {
    out += static_cast<char>('0' + u_charDigitValue(code));
  } else if (kind == Kind::kLowercase || kind == Kind::kUppercase) {
    const char32_t letter = u_foldCase(without_accents(code), U_FOLD_CASE_DEFAULT);
    if (const auto plain = respelled<kLetterRespellings>(letter)) {
      out += *plain;
    } else {
      append_utf8(out, letter);
    }
  } else if (kind != Kind::kAccent) {
    append_utf8(out, code);
  }
}

}  // namespace levee::search::unicode
