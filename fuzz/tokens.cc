// A signed token: first as it is, and then as a header and claims, on two lines, that the key
// signs.

#include <array>

#include <absl/strings/escaping.h>
#include <openssl/hmac.h>

#include "api/access/signing_keys.h"
#include "base/text.h"
#include "fuzz/targets.h"

namespace levee::fuzz {
namespace {

constexpr std::string_view kSigningKey = "0123456789abcdef0123456789abcdef";
constexpr Time kTimeOfCheck = std::chrono::sys_days(std::chrono::year(2025) / 1 / 1);

std::string base64url(std::string_view bytes) {
  return absl::WebSafeBase64Escape({bytes.data(), bytes.size()});
}

std::string signed_token(std::string_view header, std::string_view claims) {
  const std::string text = base64url(header) + "." + base64url(claims);

  std::array<char, 32> signature{};
  HMAC(EVP_sha256(), kSigningKey.data(), kSigningKey.size(),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(signature.data()), nullptr);
  return text + "." + base64url({signature.data(), signature.size()});
}

}  // namespace

void fuzz_tokens(std::string_view input) {
  std::ignore = api::SigningKeys::parse("text", input);

  const api::SigningKeys keys = api::SigningKeys::parse("key", kSigningKey).value();
  LEVEE_CHECK(!keys.verify(input, kTimeOfCheck));

  const auto [header, claims] = cut_at(input, '\n');
  const Result<api::Caller> caller = keys.verify(signed_token(header, claims), kTimeOfCheck);
  if (!caller) {
    LEVEE_CHECK(caller.error().code == Code::kUnauthenticated && is_utf8(caller.error().message));
    return;
  }

  const api::Principal& principal = caller->principal;
  LEVEE_CHECK(principal.expires_at > kTimeOfCheck);
  LEVEE_CHECK(principal.account.empty() || check_name("account", principal.account));
  LEVEE_CHECK(principal.user.empty() || check_name("user", principal.user));
}

}  // namespace levee::fuzz
