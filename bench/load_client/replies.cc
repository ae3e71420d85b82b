// Finds where a reply ends, in the protocols that have one reply for each request. Nothing more is
// parsed, so that the client costs less than any server.

#include <charconv>
#include <cstring>

#include <arpa/inet.h>

#include "protocol.h"

namespace levee::bench {
namespace {

constexpr std::string_view kLineEnd = "\r\n";

std::size_t leading_count(std::string_view text) {
  std::size_t count = 0;
  expect_reply(std::from_chars(text.begin(), text.end(), count).ec == std::errc(), text);
  return count;
}

class Http final : public Protocol {
 public:
  ParseResult receive(std::string_view input, std::string& /*output*/) override {
    constexpr std::string_view kHeaderEnd = "\r\n\r\n";
    constexpr std::string_view kLengthField = "Content-Length: ";

    const std::size_t header_bytes = input.find(kHeaderEnd);
    if (header_bytes == std::string_view::npos) {
      return {};
    }

    const std::size_t field = input.find(kLengthField);
    expect_reply(input.starts_with("HTTP/1.1 ") && field < header_bytes, input);

    const std::size_t body_start = header_bytes + kHeaderEnd.size();
    const std::size_t end = body_start + leading_count(input.substr(field + kLengthField.size()));
    if (input.size() < end) {
      return {};
    }

    const std::string_view body = input.substr(body_start, end - body_start);
    if (!input.starts_with("HTTP/1.1 2")) {
      return {.used = end, .error = body};
    }
    return {.used = end, .answer = body};
  }
};

// A message is a type, and then a length that includes its own four bytes.
class Postgres final : public Protocol {
 public:
  ParseResult receive(std::string_view input, std::string& /*output*/) override {
    constexpr char kError = 'E';
    constexpr char kReadyForQuery = 'Z';

    std::size_t end = 0;
    std::uint32_t length = 0;
    while (end + 1 + sizeof(length) <= input.size()) {
      const char type = input[end];
      expect_reply(type != kError, input.substr(end + 1 + sizeof(length)));

      std::memcpy(&length, &input[end + 1], sizeof(length));
      end += 1 + ntohl(length);
      if (type == kReadyForQuery && end <= input.size()) {
        return {.used = end, .answer = input.substr(0, end)};
      }
    }
    return {};
  }
};

// Takes arrays, bulk strings and integers, which is all that the commands of streams and lists give
// when they succeed. It skips simple strings, so a transaction's reply is that of its EXEC.
class Redis final : public Protocol {
 public:
  ParseResult receive(std::string_view input, std::string& /*output*/) override {
    std::size_t end = 0;
    for (std::size_t values_left = 1; values_left > 0; --values_left) {
      const std::size_t line_end = input.find(kLineEnd, end);
      if (line_end == std::string_view::npos) {
        return {};
      }

      const char type = input[end];
      expect_reply(std::string_view("*$:+").contains(type), input.substr(end));

      const std::size_t count = type == '+' ? 1 : leading_count(input.substr(end + 1));
      end = line_end + kLineEnd.size();
      if (type == '*' || type == '+') {
        values_left += count;
      } else if (type == '$') {
        end += count + kLineEnd.size();
      }
    }

    if (input.size() < end) {
      return {};
    }
    return {.used = end, .answer = input.substr(0, end)};
  }
};

}  // namespace

std::unique_ptr<Protocol> http_protocol() {
  return std::make_unique<Http>();
}

std::unique_ptr<Protocol> postgres_protocol() {
  return std::make_unique<Postgres>();
}

std::unique_ptr<Protocol> redis_protocol() {
  return std::make_unique<Redis>();
}

}  // namespace levee::bench
