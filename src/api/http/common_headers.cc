#include "api/http/common_headers.h"

#include <array>

#include <absl/time/time.h>

#include "base/text.h"

namespace levee::api::http {
namespace {

using namespace std::string_view_literals;

// The wildcard admits other headers, such as those of tracing, but doesn't cover Authorization.
constexpr const char* kPreflightHeaders =
    "Access-Control-Allow-Methods: GET, HEAD, POST, PUT, PATCH, DELETE\r\n"
    "Access-Control-Allow-Headers: Authorization, Content-Type, Last-Event-ID, *\r\n"
    "Access-Control-Max-Age: 7200\r\n";

// Each thread formats it once a second.
std::string_view date_header(Time now) {
  thread_local std::optional<std::int64_t> formatted_second;
  thread_local std::array<char, "Date: Thu, 01 Jan 1970 00:00:00 GMT\r\n"sv.size()> header;

  const std::int64_t second = now.time_since_epoch() / std::chrono::seconds(1);
  if (std::exchange(formatted_second, second) != second) {
    absl::FormatTime("Date: %a, %d %b %Y %H:%M:%S GMT\r\n", absl::FromUnixSeconds(second),
                     absl::UTCTimeZone())
        .copy(header.data(), header.size());
  }
  return {header.data(), header.size()};
}

}  // namespace

void append_common_headers(fmt::memory_buffer& head, Time now, const AllowedOrigins& allowed,
                           std::string_view origin) {
  head.append(date_header(now));
  if (allowed.empty()) {
    return;
  }

  if (!allowed.allows_all()) {
    head.append("Vary: Origin\r\n"sv);
  }
  if (allowed.allows_all() || allowed.allows(origin)) {
    head.append("Access-Control-Allow-Origin: "sv);
    head.append(allowed.allows_all() ? "*"sv : origin);
    head.append("\r\nAccess-Control-Expose-Headers: Date, Retry-After, WWW-Authenticate\r\n"sv);
  }
}

Response preflight_response(const AllowedOrigins& allowed, std::string_view origin) {
  if (!allowed.allows(origin)) {
    const auto problem = fmt::format("the origin {} is not in --allow-origin", quote(origin));
    return error_response({Code::kPermissionDenied, problem});
  }
  return {.body = std::make_shared<std::string>("{}"), .headers = kPreflightHeaders};
}

}  // namespace levee::api::http
