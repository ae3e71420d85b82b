#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace levee::search {

// The most that a widened query has.
inline constexpr std::size_t kMaxIndexTerms = 32;
inline constexpr std::size_t kMaxIndexPrefixes = 4;

// One or more terms that must follow one another. A word is a phrase of one term.
struct Phrase {
  std::vector<std::string> terms;
  bool ends_with_prefix = false;  // Whether the last term need only begin a term of the message.

  bool operator==(const Phrase&) const = default;
};

struct Query {
  std::vector<Phrase> required;
  std::vector<Phrase> excluded;

  bool operator==(const Query&) const = default;
};

// Reads words, "phrases", -words and prefix*. Any text is a query. A word that has several terms,
// such as foo-bar, is a phrase, and one that has none is left out.
Query parse_query(std::string_view text);

// Whether the text is only white space. Both " " and "!!!" give an empty query, which `matches`
// every message, but only the first asks for that.
bool is_blank(std::string_view text);

// `terms` is what `terms_of` gave for a message. It is read at most once for each phrase.
bool matches(const Query& query, std::string_view terms);

// A query that matches all that `query` does, and that is cheap for an index: it has a bounded
// number of terms, and only a phrase of one term ends with a prefix. `Index::find` takes only
// these.
Query widen_for_index(const Query& query);

}  // namespace levee::search
