#include "engines/fdb/url.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "base/text.h"

namespace levee::fdb {
namespace {

constexpr std::string_view kUrlForm = "fdb:CLUSTER_FILE[?prefix=levee&timeout_ms=10000]";
constexpr std::size_t kMaxPrefixBytes = 48;
constexpr std::int64_t kMaxTimeoutMs = 600'000;

Result<std::string> parse_prefix(std::string_view text) {
  const auto is_allowed = [](char letter) {
    return absl::ascii_isalnum(letter) || letter == '_' || letter == '-';
  };
  if (text.empty() || text.size() > kMaxPrefixBytes || !std::ranges::all_of(text, is_allowed)) {
    return invalid("prefix must be 1 to {} letters, digits, hyphens and underscores, got {}",
                   kMaxPrefixBytes, quote(text));
  }
  return std::string(text);
}

Result<std::chrono::milliseconds> parse_timeout(std::string_view text) {
  const std::int64_t count = parse_number<std::int64_t>(text).value_or(0);
  if (count < 1 || count > kMaxTimeoutMs) {
    return invalid("timeout_ms must be 1 to {}, got {}", kMaxTimeoutMs, quote(text));
  }
  return std::chrono::milliseconds(count);
}

}  // namespace

std::string Url::name() const {
  const std::string location = fmt::format("{}{}", kUrlScheme, printable(cluster_file));
  return prefix == Url().prefix ? location : fmt::format("{}?prefix={}", location, prefix);
}

Result<Url> parse_url(std::string_view text) {
  const auto [location, parameters] = cut_at(text, '?');
  if (!location.starts_with(kUrlScheme) || location == kUrlScheme) {
    return invalid("{} is not of the form {}", quote(text), kUrlForm);
  }

  Url url = {.cluster_file = std::string(location.substr(kUrlScheme.size()))};
  for (const auto parameter : absl::StrSplit(std::string(parameters), '&', absl::SkipEmpty())) {
    const auto [name, value] = cut_at({parameter.data(), parameter.size()}, '=');
    if (name == "prefix") {
      url.prefix = LEVEE_TRY(parse_prefix(value));
    } else if (name == "timeout_ms") {
      url.timeout = LEVEE_TRY(parse_timeout(value));
    } else {
      return invalid("unknown parameter {} in {}", quote(name), kUrlForm);
    }
  }
  return url;
}

}  // namespace levee::fdb
