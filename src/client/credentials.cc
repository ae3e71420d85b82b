#include "client/credentials.h"

#include <absl/strings/ascii.h>

#include "base/file.h"
#include "base/text.h"

namespace levee::client {

Result<Trust> Trust::load(const std::string& authorities_path, std::string server_name) {
  Trust trust{.server_name = std::move(server_name)};
  if (authorities_path.empty()) {
    return trust;
  }

  trust.authorities = LEVEE_TRY(read_small_file("--tls-ca", authorities_path));
  if (!trust.authorities.contains("-----BEGIN CERTIFICATE-----")) {
    return invalid("--tls-ca {} holds no PEM certificate", quote(authorities_path));
  }
  return trust;
}

Result<> check_token(std::string_view field, std::string_view token) {
  constexpr std::size_t kMinBytes = 16;
  constexpr std::size_t kMaxBytes = 512;

  if (token.size() < kMinBytes || token.size() > kMaxBytes ||
      !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return invalid("{} must be {} to {} printable ASCII characters, without spaces", field,
                   kMinBytes, kMaxBytes);
  }
  return {};
}

bool looks_signed(std::string_view token) {
  constexpr std::size_t kMaxBytes = 4 << 10;
  const auto is_base64url = [](std::string_view part) {
    return !part.empty() && std::ranges::all_of(part, [](char each) {
      return absl::ascii_isalnum(each) || each == '-' || each == '_';
    });
  };

  const auto [header, rest] = cut_at(token, '.');
  const auto [claims, signature] = cut_at(rest, '.');
  return token.size() <= kMaxBytes && is_base64url(header) && is_base64url(claims) &&
         is_base64url(signature);
}

}  // namespace levee::client
