#include "search/text/query.h"

#include <array>
#include <random>
#include <span>

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "search/text/terms.h"

namespace levee::search {
namespace {

// As in "[red fox] [qui*] -[dog]".
std::string spelled_out(const Query& query) {
  std::vector<std::string> clauses;
  const auto spell = [&](std::string_view sign, const std::vector<Phrase>& phrases) {
    for (const Phrase& phrase : phrases) {
      clauses.push_back(fmt::format("{}[{}{}]", sign, fmt::join(phrase.terms, " "),
                                    phrase.ends_with_prefix ? "*" : ""));
    }
  };
  spell("", query.required);
  spell("-", query.excluded);
  return fmt::format("{}", fmt::join(clauses, " "));
}

struct QueryCase {
  std::string_view text;
  std::string_view query;
};

void expect_queries(std::initializer_list<QueryCase> cases) {
  for (const auto& [text, query] : cases) {
    EXPECT_EQ(spelled_out(parse_query(text)), query) << "for " << text;
  }
}

bool query_finds(std::string_view query, std::string_view text) {
  return matches(parse_query(query), terms_of(text));
}

std::string widened(std::string_view query) {
  return spelled_out(widen_for_index(parse_query(query)));
}

// As in "w1 w2 w3".
std::string numbered_words(int count, std::string_view separator = " ") {
  std::string words = "w1";
  for (int number = 2; number <= count; ++number) {
    words += fmt::format("{}w{}", separator, number);
  }
  return words;
}

TEST(ParseQuery, ReadsWordsPhrasesExclusionsAndPrefixes) {
  expect_queries({
      {"Red  FOX", "[red] [fox]"},
      {R"("red fox" qui* -dog)", "[red fox] [qui*] -[dog]"},
      {R"(-"lazy dog" -ca*)", "-[lazy dog] -[ca*]"},
      {R"("red fo"* "lazy do*")", "[red fo*] [lazy do*]"},
      {R"(a"b c"d)", "[a] [b c] [d]"},
      {"foo-bar don't 3.14 北京", "[foo bar] [don t] [3 14] [北 京]"},
      {"getUserName", "[getusername]"},
      {"a/b%22c%20-d", "[a b c d]"},
      {"fox FOX fox*", "[fox] [fox*]"},
  });
}

TEST(ParseQuery, ReadsThePunctuationOfOtherKeyboards) {
  expect_queries({
      {"“a b” „c d“ « e f » 「g h」 『i j』", "[a b] [c d] [e f] [g h] [i j]"},
      {"東京\u3000－大阪\u3000ｐｒｅ＊", "[東 京] [pre*] -[大 阪]"},
      {"a\tb\nc\u00a0d", "[a] [b] [c] [d]"},
  });
}

TEST(ParseQuery, TakesBrokenSyntaxAsPunctuation) {
  expect_queries({
      {"", ""},
      {R"(- * -* "" -"" " -)", ""},
      {R"(5" disk drive)", "[5] [disk] [drive]"},
      {R"("a b" "c d)", "[a b] [c] [d]"},
      {"a - b * c", "[a] [b] [c]"},
      {"--force", "[force]"},
      {"*a a*b |", "[a] [a b]"},
      {"a\xff", "[a]"},
  });
}

TEST(ParseQuery, TellsBlankTextFromPunctuation) {
  EXPECT_TRUE(is_blank(""));
  EXPECT_TRUE(is_blank(" \t\n\u3000\u200b"));
  EXPECT_FALSE(is_blank(" !!! "));
  EXPECT_FALSE(is_blank("\xff"));
}

TEST(Matches, NeedsEveryRequiredPhraseAndNoExcludedOne) {
  constexpr std::string_view kText = "The quick red fox, the end";
  for (const std::string_view query :
       {"", "the", "end", "fox quick", R"("red fox")", R"("the end")", "qui*", "quick*",
        R"("quick r"*)", "-dog", R"(fox -"fox red")", "-qui"}) {
    EXPECT_TRUE(query_finds(query, kText)) << query;
  }
  for (const std::string_view query : {"qui", "uick", "uick*", "fox dog", R"("quick fox")",
                                       R"("qui red"*)", "fox -red", "-qui*", R"("end the")"}) {
    EXPECT_FALSE(query_finds(query, kText)) << query;
  }
}

TEST(Matches, FindsWordsInsideTextWithoutSpaces) {
  EXPECT_TRUE(query_finds("京", "我爱北京"));
  EXPECT_TRUE(query_finds("北京 linux", "在北京用Linux"));
  EXPECT_FALSE(query_finds("京北", "我爱北京"));
  EXPECT_TRUE(query_finds("서울", "서울에서"));
  EXPECT_TRUE(query_finds("น้ำ", "ดื่มน้ำเย็น"));
  EXPECT_FALSE(query_finds("ขาว", "กินข้าว"));
}

TEST(Matches, FindsCodeWholeAndByItsParts) {
  constexpr std::string_view kText = "getUserName or setAge in C++";
  for (const std::string_view query :
       {"getusername", "GETUSERNAME", "getUserName", "getUs*", "user", R"("user name")", "c++"}) {
    EXPECT_TRUE(query_finds(query, kText)) << query;
  }
  for (const std::string_view query : {R"("name set")", R"("name | set")", R"("c++ get")", "c#"}) {
    EXPECT_FALSE(query_finds(query, kText)) << query;
  }
  EXPECT_FALSE(query_finds("c++", "plain C"));
}

TEST(Matches, FindsALongWordByItselfAndByEveryPrefixOnly) {
  const std::string word = numbered_words(60, "");
  EXPECT_TRUE(query_finds(word, word));
  EXPECT_FALSE(query_finds(word + "x", word + "y"));

  for (std::size_t size = 1; size < word.size(); ++size) {
    EXPECT_TRUE(query_finds(word.substr(0, size) + "*", word)) << size;
    EXPECT_FALSE(query_finds(word.substr(0, size), word)) << size;
    EXPECT_FALSE(query_finds(word.substr(size), word)) << size;
  }
}

TEST(WidenForIndex, LeavesAnOrdinaryQueryAlone) {
  EXPECT_EQ(widened(R"(a "b c" d* -e -"f g" -h*)"), "[a] [b c] [d*] -[e] -[f g] -[h*]");
}

TEST(WidenForIndex, TakesPrefixesOutOfPhrases) {
  EXPECT_EQ(widened(R"("a b c"* -"d e"*)"), "[a b] [c*]");
}

TEST(WidenForIndex, CutsWhatIsRequiredAndDropsWhatIsExcluded) {
  EXPECT_EQ(widened(numbered_words(40, "-") + "* more"), "[" + numbered_words(32) + "]");
  EXPECT_EQ(widened(numbered_words(31, "-") + " -a-b -c"), "[" + numbered_words(31) + "] -[c]");
  EXPECT_EQ(widened("a* b* c* d* e* f -g*"), "[a*] [b*] [c*] [d*] [f]");
}

std::string random_pieces(std::mt19937& random, std::span<const std::string_view> pieces,
                          std::size_t most) {
  std::string text;
  for (std::size_t count = random() % most; count > 0; --count) {
    text += pieces[random() % pieces.size()];
  }
  return text;
}

TEST(WidenForIndex, IsCheapAndLosesNoMatch) {
  constexpr auto kTextPieces = std::to_array<std::string_view>({"a", "b", "B", " ", " ", "北"});
  constexpr auto kQueryPieces =
      std::to_array<std::string_view>({"a", "b", "北", " ", " ", ".", " -", "* ", "\""});

  std::mt19937 random(4);
  int matched = 0;
  for (int round = 0; round < 3000; ++round) {
    // Half of the queries quote the text, so that long ones match too.
    const std::string text = random_pieces(random, kTextPieces, 120);
    const std::string quotation = round % 2 == 0 ? '"' + text + "\"* " : "";
    const Query query = parse_query(quotation + random_pieces(random, kQueryPieces, 16));
    const Query wide = widen_for_index(query);

    std::size_t terms = 0;
    for (const std::vector<Phrase>* phrases : {&wide.required, &wide.excluded}) {
      for (const Phrase& phrase : *phrases) {
        ASSERT_TRUE(phrase.ends_with_prefix ? phrase.terms.size() == 1 : !phrase.terms.empty());
        terms += phrase.terms.size();
      }
    }
    ASSERT_LE(terms, kMaxIndexTerms);

    if (matches(query, terms_of(text))) {
      ++matched;
      ASSERT_TRUE(matches(wide, terms_of(text))) << spelled_out(query) << " in " << text;
    }
  }
  EXPECT_GT(matched, 500);
}

}  // namespace
}  // namespace levee::search
