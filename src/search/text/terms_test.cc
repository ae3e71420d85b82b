#include "search/text/terms.h"

#include <array>
#include <random>
#include <string>
#include <vector>

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <unicode/locid.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include "base/text.h"

namespace levee::search {
namespace {

struct TermsCase {
  std::string_view text;
  std::string_view terms;
};

void expect_terms(std::initializer_list<TermsCase> cases) {
  for (const auto& [text, terms] : cases) {
    EXPECT_EQ(terms_of(text), terms) << "for " << quote(text);
  }
}

std::string copies_of(std::string_view text, std::size_t count) {
  std::string copies;
  for (std::size_t index = 0; index < count; ++index) {
    copies += text;
  }
  return copies;
}

// The shape that terms.h promises to an index.
void expect_well_formed_terms(const std::string& terms) {
  if (terms.empty()) {
    return;
  }
  for (const std::string& term : std::vector<std::string>(absl::StrSplit(terms, ' '))) {
    ASSERT_TRUE(check_name("term", term)) << quote(term);
    ASSERT_LE(term.size(), kMaxTermBytes) << quote(term);

    const auto utf16 = icu::UnicodeString::fromUTF8(term);
    for (int index = 0; index < utf16.length(); ++index) {
      ASSERT_FALSE(u_isUWhiteSpace(utf16.char32At(index))) << quote(term);
    }
  }
}

TEST(Terms, SplitAtSpacesAndPunctuation) {
  expect_terms({
      {"", ""},
      {" \t\r\n!?|", ""},
      {"  Hello, WORLD!\n", "hello world"},
      {"well-known a|b", "well known a b"},
      {"one\u00a0two\u3000three\u2014four\u2026", "one two three four"},
      {"pi is 3.14, or 22/7", "pi is 3 14 or 22 7"},
      {"Levee™ costs €5", "levee tm costs 5"},
      {std::string_view("a\0b\x7f", 4), "a b"},
      {"broken\xff\xc3text\xed\xa0\x80", "broken text"},
  });
}

TEST(Terms, TreatEveryApostropheAlike) {
  expect_terms({
      {"don't don’t donʼt don´t don`t", "don t don t don t don t don t"},
      {"l’école", "l ecole"},
      {"пʼять п'ять", "п ять п ять"},
  });
}

TEST(Terms, IgnoreCase) {
  expect_terms({
      {"Straße STRASSE STRAẞE", "strasse strasse strasse"},
      {"İstanbul ISPARTA ılık", "istanbul isparta ilik"},
      {"ΟΔΌΣ οδός", "οδοσ οδοσ"},
      {"МОСКВА Москва", "москва москва"},
  });
}

TEST(Terms, IgnoreAccents) {
  expect_terms({
      {"café cafe\u0301 CAFÉ", "cafe cafe cafe"},
      {"Đường phố Việt Nam, đẹp", "duong pho viet nam dep"},
      {"Vie\u0323\u0302t Vie\u0302\u0323t Viê\u0323t", "viet viet viet"},
      {"Łódź Ørsted Ærø œuvre Þórður ǿ", "lodz orsted aero oeuvre thordur o"},
      {"Ἀθῆναι", "αθηναι"},
      {"שָׁלוֹם", "שלום"},
      {"مُحَمَّد أحمد كتـــاب", "محمد احمد كتاب"},
      {"کتاب فارسی", "كتاب فارسي"},
      {"ёлка е\u0308лка за\u0301мок", "елка елка замок"},
  });
}

TEST(Terms, KeepMarksThatMakeAnotherLetter) {
  expect_terms({
      {"мой мои мои\u0306 Київ", "мой мои мой київ"},
      {"कम काम किताब", "कम काम किताब"},
      {"தமிழ்", "தமிழ்"},
      {"かがか\u3099ぱ", "か が が ぱ"},
      {"ปา ป่า ปู", "ป า ป่ า ปู"},
  });
}

TEST(Terms, IgnoreTheUnicodeForm) {
  expect_terms({
      {"Ｌｅｖｅｅ１２", "levee12"},
      {"ｶﾞｲﾄﾞ", "ガ イ ド"},
      {"oﬃce ﬁle", "office file"},
      {"𝐛𝐨𝐥𝐝 x²", "bold x2"},
      {"pass\u200bword hy\u00adphen \ufeffbom\u2060", "password hyphen bom"},
      {"\u1112\u1161\u11ab", "한"},
      {"٢٠٢٤ ๒๕", "2024 25"},
  });
}

TEST(Terms, AreSingleLettersInScriptsWithoutSpaces) {
  expect_terms({
      {"我爱北京。", "我 爱 北 京"},
      {"用Linux系统2次", "用 linux 系 统 2 次"},
      {"人々はコーヒーをちょっと", "人 々 は コ ー ヒ ー を ち ょ っ と"},
      {"𠮷野家", "𠮷 野 家"},
      {"서울에서 PC를", "서 울 에 서 pc 를"},
      {"กินข้าว", "กิ น ข้ า ว"},
      {"ສະບາຍດີ", "ສ ະ ບ າ ຍ ດີ"},
      {"ខ្មែរ", "ខ្ មែ រ"},
      {"မြန်မာ", "မြ န် မာ"},
  });
}

TEST(Terms, IncludeEmojis) {
  expect_terms({
      {"ship🚀🚀it", "ship 🚀 🚀 it"},
      {"👍🏽 👍", "👍 👍"},
      {"❤\ufe0f ❤", "❤ ❤"},
      {"🤷\u200d♀\ufe0f", "🤷 ♀"},
      {"🇻🇳🇯🇵", "🇻🇳 🇯🇵"},
      {"1\ufe0f\u20e3", "1"},
  });
}

TEST(Terms, ReachInsideUrls) {
  expect_terms({
      {"https://example.com/a_b?q=red+fox#top", "https example com a b q red fox top"},
      {"example.com/Vi%E1%BB%87t_Nam%28x%29", "example com viet nam x"},
      {"a/%e5%8c%97%e4%ba%ac", "a 北 京"},
      {"a/caf%E9%20noir%2", "a caf noir 2"},
      {"caf%C3%A9%20noir my%20file", "cafe noir my file"},
      {"a/b n%60 100%effort 5%", "a b n 60 100 effort 5"},
  });
}

TEST(Terms, ReachInsideCode) {
  expect_terms({
      {"std::max(MAX_SIZE, __x)", "std max max size x"},
      {"call getUserName()", "call getusername | get user name"},
      {"HTTPServer toJSON", "httpserver tojson | http server | to json"},
      {"utf8Decode getURLsFor", "utf8decode geturlsfor | utf8 decode | get urls for"},
      {"HTTPUser", "httpuser | http user"},
      {"URLs X11R6 Hello", "urls x11r6 hello"},
      {"größeÄndern", "grosseandern | grosse andern"},
      {"C, C++17, C# and count++", "c c ++ 17 c # and count ++"},
      {"issue#12 a.c#top 1#2 + ++", "issue 12 a c top 1 2"},
  });
}

TEST(Terms, OfALongWordAreMarkedPieces) {
  const std::string piece(62, 'a');
  EXPECT_EQ(terms_of(piece), piece);
  EXPECT_EQ(terms_of(piece + piece + "b"), piece + "- -" + piece + "- -b");
  EXPECT_EQ(terms_of("a" + copies_of("я", 31)), "a" + copies_of("я", 30) + "- -я");
}

TEST(Terms, OfEncodedDataHaveNoParts) {
  EXPECT_THAT(terms_of(copies_of("aB", 100)), ::testing::Not(::testing::HasSubstr(kPhraseBreak)));
}

// Quadratic work on any of these would take minutes.
TEST(Terms, OfTheLargestMessagesAreWellFormed) {
  constexpr std::size_t kBytes = 128 << 10;
  for (const std::string_view unit :
       {"a", "aB ", "%", "%41", "%ff", "\u0301\u0323", "\u0301\u200b\u0323", "\u0e34", "\u0f73",
        "\uff9e\u0334", "\ufdfa", "🇻", "\xf0"}) {
    const std::string terms = terms_of("a" + copies_of(unit, kBytes / unit.size()));
    expect_well_formed_terms(terms);
    EXPECT_LE(terms.size(), 12 * kBytes);
  }
}

TEST(Terms, OfRandomBytesAndCharactersAreWellFormed) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (int count = 0; count < 40; ++count) {
      if (round % 2 == 0) {
        text += static_cast<char>(random());
      } else {
        icu::UnicodeString(static_cast<UChar32>(random() % 0x20000)).toUTF8String(text);
      }
    }
    expect_well_formed_terms(terms_of(text));
  }
}

// The invisible character takes the same text through ICU.
TEST(Terms, OfAsciiAreTheSameWithoutTheFastPath) {
  std::mt19937 random(2);
  for (int round = 0; round < 2000; ++round) {
    std::string text(40, ' ');
    std::ranges::generate(text, [&] { return static_cast<char>(random() % 0x80); });
    ASSERT_EQ(terms_of(text + "\u200b"), terms_of(text)) << quote(text);
  }
}

std::string terms_before_parts(const icu::UnicodeString& text) {
  std::string utf8;
  const std::string terms = terms_of(text.toUTF8String(utf8));
  return terms.substr(0, terms.find(" |"));
}

TEST(Terms, OfRandomTextDependOnNeitherCaseNorNormalForm) {
  struct Block {
    UChar32 first;
    UChar32 last;
  };
  constexpr auto kBlocks = std::to_array<Block>({
      {'A', 'z'},        // ASCII
      {0x00c0, 0x017f},  // Latin
      {0x1ea0, 0x1ef9},  // Vietnamese
      {0x0300, 0x0333},  // Accents
      {0x0386, 0x03ce},  // Greek
      {0x0400, 0x045f},  // Cyrillic
      {0x0621, 0x0655},  // Arabic
      {0x0901, 0x095f},  // Devanagari
      {0x0e01, 0x0e4e},  // Thai
      {0x3041, 0x30ff},  // Kana
      {0xac00, 0xd7a3},  // Hangul
      {0xfb00, 0xfb06},  // Ligatures
      {0xff21, 0xff9f},  // Full and half widths
  });

  UErrorCode status = U_ZERO_ERROR;
  const std::array forms = {
      icu::Normalizer2::getNFCInstance(status), icu::Normalizer2::getNFDInstance(status),
      icu::Normalizer2::getNFKCInstance(status), icu::Normalizer2::getNFKDInstance(status)};

  std::mt19937 random(3);
  for (int round = 0; round < 2000; ++round) {
    icu::UnicodeString text;
    for (int count = 0; count < 12; ++count) {
      const auto [first, last] = kBlocks[random() % kBlocks.size()];
      text.append(static_cast<UChar32>(first + random() % (last - first + 1)));
    }

    const std::string expected = terms_before_parts(text);
    for (const icu::Normalizer2* form : forms) {
      ASSERT_EQ(terms_before_parts(form->normalize(text, status)), expected);
    }
    for (const icu::Locale& locale : {icu::Locale::getRoot(), icu::Locale("tr")}) {
      ASSERT_EQ(terms_before_parts(icu::UnicodeString(text).toUpper(locale)), expected);
      ASSERT_EQ(terms_before_parts(icu::UnicodeString(text).toLower(locale)), expected);
    }
  }
}

}  // namespace
}  // namespace levee::search
