#include "search/text/query.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "search/text/terms.h"
#include "search/text/unicode.h"

namespace levee::search {
namespace {

// Single quotes are missing, since they are also apostrophes.
constexpr std::u32string_view kQuotationMarks = U"\"“”„‟«»「」『』〝〞〟";

// Normalizes a query, so that its only white space is ' ' and its only quotation mark is '"'.
// Those come in pairs: a last one that has no partner is mere punctuation.
std::string with_plain_syntax(std::string_view text) {
  const std::string normal = unicode::normalize(text);

  std::string plain;
  for (std::string_view rest = normal; !rest.empty();) {
    const auto [code, bytes] = unicode::first_character(rest);
    if (unicode::is_space(code)) {
      plain += ' ';
    } else if (kQuotationMarks.contains(code)) {
      plain += '"';
    } else {
      plain += rest.substr(0, bytes);
    }
    rest.remove_prefix(bytes);
  }

  if (std::ranges::count(plain, '"') % 2 == 1) {
    plain[plain.rfind('"')] = '\'';
  }
  return plain;
}

// The word or quotation that `text` begins with. A quotation includes a star that follows it.
std::string_view first_clause(std::string_view text) {
  if (!text.starts_with('"')) {
    return text.substr(0, text.find_first_of(" \""));
  }
  const std::size_t end = text.find('"', 1) + 1;
  return text.substr(0, text.substr(end).starts_with('*') ? end + 1 : end);
}

// It leaves out the parts of camelCase words, so that a query's case doesn't matter.
Phrase phrase_of(std::string_view clause) {
  const std::string terms = terms_of(clause);
  return {
      .terms = absl::StrSplit(terms.substr(0, terms.find(kPhraseBreak)), ' ', absl::SkipEmpty()),
      .ends_with_prefix = clause.ends_with('*') || clause.ends_with("*\"")};
}

// `spaced_terms` has a space on both sides of every term.
bool has_phrase(std::string_view spaced_terms, const Phrase& phrase) {
  std::string needle;
  for (const std::string& term : phrase.terms) {
    needle += ' ';
    needle += term;
  }
  if (!phrase.ends_with_prefix) {
    needle += ' ';
  }

  // Unlike string_view::find, this takes linear time on repetitive text.
  return memmem(spaced_terms.data(), spaced_terms.size(), needle.data(), needle.size()) != nullptr;
}

// What is left of the terms and prefixes that a widened query may have.
class TermBudget {
 public:
  std::size_t terms_left() const { return terms_; }

  // Adds the phrase to `phrases` if there is room for it.
  void add(std::vector<Phrase>& phrases, std::span<const std::string> terms, bool is_prefix) {
    if (terms.empty() || terms.size() > terms_ || (is_prefix && prefixes_ == 0)) {
      return;
    }
    terms_ -= terms.size();
    prefixes_ -= is_prefix ? 1 : 0;
    phrases.push_back({{terms.begin(), terms.end()}, is_prefix});
  }

 private:
  std::size_t terms_ = kMaxIndexTerms;
  std::size_t prefixes_ = kMaxIndexPrefixes;
};

}  // namespace

Query parse_query(std::string_view text) {
  const std::string plain = with_plain_syntax(text);

  Query query;
  for (std::string_view rest = plain; !rest.empty();) {
    if (rest.starts_with(' ')) {
      rest.remove_prefix(1);
      continue;
    }

    // Two dashes begin an option of a command, such as --force, which is meant to be found.
    const bool is_excluded = rest.starts_with('-') && !rest.starts_with("--");
    rest.remove_prefix(is_excluded ? 1 : 0);

    const std::string_view clause = first_clause(rest);
    rest.remove_prefix(clause.size());

    Phrase phrase = phrase_of(clause);
    std::vector<Phrase>& phrases = is_excluded ? query.excluded : query.required;
    if (!phrase.terms.empty() && std::ranges::find(phrases, phrase) == phrases.end()) {
      phrases.push_back(std::move(phrase));
    }
  }
  return query;
}

bool is_blank(std::string_view text) {
  return with_plain_syntax(text).find_first_not_of(' ') == std::string::npos;
}

bool matches(const Query& query, std::string_view terms) {
  const std::string spaced = fmt::format(" {} ", terms);
  const auto is_present = [&](const Phrase& phrase) { return has_phrase(spaced, phrase); };
  return std::ranges::all_of(query.required, is_present) &&
         std::ranges::none_of(query.excluded, is_present);
}

// Any part of a required phrase matches more than the whole. A part of an excluded one would
// exclude more, so that is kept whole or not at all.
Query widen_for_index(const Query& query) {
  Query wide;
  TermBudget budget;

  for (const Phrase& phrase : query.required) {
    const std::span terms(phrase.terms);
    const std::size_t whole_terms = terms.size() - (phrase.ends_with_prefix ? 1 : 0);
    budget.add(wide.required, terms.first(std::min(whole_terms, budget.terms_left())), false);
    budget.add(wide.required, terms.subspan(whole_terms), true);
  }

  for (const Phrase& phrase : query.excluded) {
    if (!phrase.ends_with_prefix || phrase.terms.size() == 1) {
      budget.add(wide.excluded, phrase.terms, phrase.ends_with_prefix);
    }
  }
  return wide;
}

}  // namespace levee::search
