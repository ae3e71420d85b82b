#include "search/text/terms.h"

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/ascii.h>
#include <unicode/utf8.h>

#include "search/text/percent_escapes.h"
#include "search/text/unicode.h"

namespace levee::search {
namespace {

using unicode::Kind;

// A long word is cut into pieces, with this on both sides of each cut. The word, or any prefix of
// it, is then a phrase of pieces, and no piece equals a whole word.
constexpr char kContinuation = '-';
constexpr std::size_t kMaxPieceBytes = kMaxTermBytes - 2;

// A longer word of mixed case is encoded data, whose parts mean nothing.
constexpr std::size_t kMaxCamelCaseBytes = 128;

constexpr auto kAsciiKinds = [] {
  std::array<Kind, 128> kinds{};
  std::fill(&kinds['a'], &kinds['z' + 1], Kind::kLowercase);
  std::fill(&kinds['A'], &kinds['Z' + 1], Kind::kUppercase);
  std::fill(&kinds['0'], &kinds['9' + 1], Kind::kDigit);
  return kinds;
}();

// Reads normalized text by characters, and asks ICU only about those beyond ASCII.
class CharacterReader {
 public:
  explicit CharacterReader(std::string_view text) : rest_(text) { read(); }

  bool at_end() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  // At the end there is a separator.
  Kind kind() const { return kind_; }
  char32_t code() const { return character_.code; }

  void advance() {
    rest_.remove_prefix(character_.bytes);
    read();
  }

  // Also passes the marks and accents on the character.
  void advance_letter() {
    do {
      advance();
    } while (kind_ == Kind::kMark || kind_ == Kind::kAccent);
  }

  // What has been passed since `rest` gave `start`.
  std::string_view since(std::string_view start) const {
    return start.substr(0, start.size() - rest_.size());
  }

 private:
  void read() {
    if (rest_.empty()) {
      character_ = {};
      kind_ = Kind::kSeparator;
    } else if (unicode::is_ascii(rest_.front())) {
      character_ = {static_cast<unsigned char>(rest_.front()), 1};
      kind_ = kAsciiKinds[character_.code];
    } else {
      character_ = unicode::first_character(rest_);
      kind_ = unicode::kind_of(character_.code);
    }
  }

  std::string_view rest_;
  unicode::Character character_;
  Kind kind_ = Kind::kSeparator;
};

bool is_letter(Kind kind) {
  return kind == Kind::kLowercase || kind == Kind::kUppercase;
}

bool is_alphanumeric(Kind kind) {
  return is_letter(kind) || kind == Kind::kDigit;
}

void cut_into_pieces(std::string& terms, std::size_t word_start) {
  const std::string word = terms.substr(word_start);
  terms.resize(word_start);

  std::string_view rest = word;
  while (rest.size() > kMaxPieceBytes) {
    std::size_t cut = kMaxPieceBytes;
    while (U8_IS_TRAIL(rest[cut])) {
      --cut;
    }
    terms += rest.substr(0, cut);
    terms += {kContinuation, ' ', kContinuation};
    rest.remove_prefix(cut);
  }
  terms += rest;
}

// Folds the word, and puts a space after it.
void append_word(std::string& terms, std::string_view word) {
  const std::size_t start = terms.size();
  while (!word.empty()) {
    if (unicode::is_ascii(word.front())) {
      terms += absl::ascii_tolower(word.front());
      word.remove_prefix(1);
    } else {
      const auto [code, bytes] = unicode::first_character(word);
      unicode::append_folded(terms, code);
      word.remove_prefix(bytes);
    }
  }

  if (terms.size() - start > kMaxPieceBytes) {
    cut_into_pieces(terms, start);
  }
  terms += ' ';
}

// A capital begins a part after a small letter, as in getUser, or before one, as in HTTPServer,
// unless that is only the plural of an acronym, as in URLs.
bool begins_part(Kind previous, CharacterReader reader) {
  if (reader.kind() != Kind::kUppercase) {
    return false;
  }
  if (previous == Kind::kLowercase) {
    return true;
  }

  reader.advance_letter();
  if (reader.code() == U's') {
    reader.advance_letter();
  }
  return reader.kind() == Kind::kLowercase;
}

// Appends nothing if the word has only one part.
void append_camel_case_parts(std::string& parts, std::string_view word) {
  std::string_view part = word;
  for (CharacterReader reader(word); !reader.at_end();) {
    const Kind previous = reader.kind();
    reader.advance_letter();

    if (begins_part(previous, reader)) {
      if (part.size() == word.size()) {
        append_word(parts, kPhraseBreak);
      }
      append_word(parts, reader.since(part));
      part = reader.rest();
    }
  }

  if (part.size() < word.size()) {
    append_word(parts, part);
  }
}

// Splits one normalized text.
class Tokenizer {
 public:
  explicit Tokenizer(std::string_view text) : reader_(text) { terms_.reserve(text.size() + 1); }

  std::string terms() && {
    while (!reader_.at_end()) {
      const Kind kind = reader_.kind();
      if (is_alphanumeric(kind)) {
        read_word();
      } else if (kind == Kind::kUnspaced || kind == Kind::kEmoji || kind == Kind::kFlagHalf) {
        read_cluster();
      } else {
        reader_.advance();
      }
    }

    terms_ += parts_;
    if (!terms_.empty()) {
      terms_.pop_back();
    }
    return std::move(terms_);
  }

 private:
  void read_word() {
    const std::string_view start = reader_.rest();
    bool has_inner_capital = false;
    do {
      reader_.advance_letter();
      has_inner_capital |= reader_.kind() == Kind::kUppercase;
    } while (is_alphanumeric(reader_.kind()));

    const std::string_view word = reader_.since(start);
    const std::size_t term_start = terms_.size();
    append_word(terms_, word);
    append_language_suffix(absl::ascii_isalpha(terms_[term_start]) &&
                           terms_[term_start + 1] == ' ');

    if (has_inner_capital && word.size() <= kMaxCamelCaseBytes) {
      append_camel_case_parts(parts_, word);
    }
  }

  // The signs of C++ and C# are terms of their own, so that `count` still finds count++.
  void append_language_suffix(bool follows_one_letter) {
    const std::string_view rest = reader_.rest();
    if (rest.starts_with("++")) {
      append_word(terms_, "++");
    } else if (follows_one_letter && rest.starts_with('#') &&
               !is_letter(CharacterReader(rest.substr(1)).kind())) {
      append_word(terms_, "#");
    }
  }

  // One character with its marks, or a flag.
  void read_cluster() {
    const std::string_view start = reader_.rest();
    const Kind first = reader_.kind();
    reader_.advance_letter();
    if (first == Kind::kFlagHalf && reader_.kind() == Kind::kFlagHalf) {
      reader_.advance();
    }
    append_word(terms_, reader_.since(start));
  }

  CharacterReader reader_;

  // In both, each term has a space after it.
  std::string terms_;
  std::string parts_;
};

}  // namespace

std::string terms_of(std::string_view text) {
  std::string rewritten;
  if (text.contains('%')) {
    rewritten = decode_percent_escapes(text);
    text = rewritten;
  }
  if (!std::ranges::all_of(text, unicode::is_ascii)) {
    rewritten = unicode::normalize(text);
    text = rewritten;
  }
  return Tokenizer(text).terms();
}

}  // namespace levee::search
