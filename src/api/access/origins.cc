#include "api/access/origins.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include "base/text.h"

namespace levee::api {
namespace {

// A browser writes an origin in lower case, without a final slash or the scheme's default port.
Result<std::string> to_origin(const std::string& value) {
  std::string origin = absl::AsciiStrToLower(value);
  if (origin.ends_with('/')) {
    origin.pop_back();
  }

  const auto url = boost::urls::parse_uri(origin);
  if (!url || url->encoded_host().empty() || url->has_userinfo() || !url->encoded_path().empty() ||
      url->has_query() || url->has_fragment() || origin.contains('*')) {
    return invalid("--allow-origin must be * or an origin such as https://app.example.com, got {}",
                   quote(value));
  }

  if ((url->scheme() == "http" && url->port() == "80") ||
      (url->scheme() == "https" && url->port() == "443")) {
    origin.erase(origin.rfind(':'));
  }
  return origin;
}

}  // namespace

Result<AllowedOrigins> AllowedOrigins::parse(std::span<const std::string> values) {
  AllowedOrigins allowed;
  for (const std::string& value : values) {
    if (value == "*") {
      allowed.allows_all_ = true;
    } else {
      allowed.origins_.push_back(LEVEE_TRY(to_origin(value)));
    }
  }
  return allowed;
}

bool AllowedOrigins::allows(std::string_view origin) const {
  return !origin.empty() && (allows_all_ || std::ranges::find(origins_, origin) != origins_.end());
}

}  // namespace levee::api
