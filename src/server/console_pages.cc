#include "server/console_pages.h"

#include "console/files.h"

namespace levee::server {
namespace {

// The page loads nothing from elsewhere, can't be framed, and can't turn a string into markup even
// by mistake.
constexpr const char* kConsoleHeaders =
    "Content-Security-Policy: default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Cache-Control: no-cache\r\n";

std::string_view content_type_of(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kByExtension = {
      {".css", "text/css; charset=utf-8"},
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".svg", "image/svg+xml"},
  };
  return kByExtension.at(name.substr(name.rfind('.')));
}

}  // namespace

std::vector<api::http::PublicPage> console_pages() {
  std::vector<api::http::PublicPage> pages;
  for (const EmbeddedFile& file : console::files()) {
    pages.push_back({
        .path = file.name == "index.html" ? "/" : fmt::format("/console/{}", file.name),
        .response = {.content_type = content_type_of(file.name),
                     .body = std::make_shared<std::string>(file.bytes),
                     .headers = kConsoleHeaders},
    });
  }
  return pages;
}

}  // namespace levee::server
