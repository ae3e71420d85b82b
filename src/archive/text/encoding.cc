#include "archive/text/encoding.h"

#include <array>
#include <memory>

#include <unicode/normalizer2.h>
#include <unicode/ucnv.h>

#include "base/text.h"

namespace levee::archive {
namespace {

using Converter = icu::LocalUConverterPointer;

Result<Converter> open_converter(const std::string& name) {
  UErrorCode status = U_ZERO_ERROR;
  Converter converter(ucnv_open(name.c_str(), &status));
  if (name.empty() || U_FAILURE(status)) {
    return invalid("--encoding must be a name such as windows-1252 or shift_jis, got {}",
                   quote(name));
  }
  return converter;
}

bool is_unicode(const Converter& converter) {
  UErrorCode status = U_ZERO_ERROR;
  return std::string_view(ucnv_getName(converter.getAlias(), &status)).starts_with("UTF-");
}

// Converts a stream to UTF-8, block by block.
class Utf8Converter {
 public:
  Utf8Converter(Converter from, Converter to) : from_(std::move(from)), to_(std::move(to)) {}

  // An empty block marks the end. Returns false at bytes that aren't valid in the encoding.
  bool append(std::string_view block, std::string& out) {
    const char* next = block.empty() ? "" : block.data();
    const char* const end = next + block.size();

    UErrorCode status = U_BUFFER_OVERFLOW_ERROR;
    while (status == U_BUFFER_OVERFLOW_ERROR) {
      status = U_ZERO_ERROR;
      char* written = utf8_.begin();
      ucnv_convertEx(to_.getAlias(), from_.getAlias(), &written, utf8_.end(), &next, end,
                     pivot_.begin(), &pivot_read_, &pivot_written_, pivot_.end(), /*reset=*/false,
                     /*flush=*/block.empty(), &status);
      out.append(utf8_.begin(), written);
    }
    return U_SUCCESS(status);
  }

 private:
  Converter from_;
  Converter to_;
  std::array<char, 16 << 10> utf8_{};

  // ICU converts through UTF-16, and keeps that intermediate text here.
  std::array<UChar, 1 << 10> pivot_{};
  UChar* pivot_read_ = pivot_.begin();
  UChar* pivot_written_ = pivot_.begin();
};

Result<> convert_from(Converter from, const std::string& name, BufferedInput& input) {
  if (ucnv_getType(from.getAlias()) == UCNV_UTF8) {
    return {};
  }

  auto converter =
      std::make_shared<Utf8Converter>(std::move(from), LEVEE_TRY(open_converter("UTF-8")));
  input.filter([converter, name](std::string_view block, std::string& out) -> Result<> {
    if (!converter->append(block, out)) {
      return fail(Code::kFailedPrecondition, "it is not {} text: give another --encoding", name);
    }
    return {};
  });
  return {};
}

}  // namespace

Result<> check_encoding(const std::string& name) {
  LEVEE_TRY(open_converter(name));
  return {};
}

Result<bool> decode(BufferedInput& input, const std::string& encoding) {
  constexpr std::size_t kLongestMarkBytes = 5;

  UErrorCode status = U_ZERO_ERROR;
  const std::string_view start = input.peek(kLongestMarkBytes);
  const char* marked = ucnv_detectUnicodeSignature(start.data(), start.size(), nullptr, &status);
  Converter given = LEVEE_TRY(open_converter(encoding.empty() ? "UTF-8" : encoding));

  // A byte-order mark makes the encoding certain, so a bad character only becomes U+FFFD.
  if (marked != nullptr) {
    LEVEE_TRY(convert_from(LEVEE_TRY(open_converter(marked)), marked, input));
    return is_unicode(given);
  }

  ucnv_setToUCallBack(given.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                      &status);
  LEVEE_TRY(convert_from(std::move(given), encoding, input));
  return true;
}

std::string to_nfc(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = icu::Normalizer2::getNFCInstance(status);
  LEVEE_CHECK(U_SUCCESS(status));

  std::string out;
  icu::StringByteSink<std::string> sink(&out);
  normalizer->normalizeUTF8(0, icu::StringPiece(text.data(), text.size()), sink, nullptr, status);
  return out;
}

std::string misread_as(const char* encoding, std::string_view text) {
  std::string out;
  return icu::UnicodeString(text.data(), text.size(), encoding).toUTF8String(out);
}

}  // namespace levee::archive
