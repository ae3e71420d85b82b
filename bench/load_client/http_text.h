// Writes Levee's HTTP requests, and finds strings in its replies without parsing their JSON.

#pragma once

#include <span>
#include <vector>

#include <fmt/format.h>

#include "protocol.h"

namespace levee::bench {

// The text between the first `opening` and the next `closing`.
inline std::string_view between(std::string_view reply, std::string_view opening, char closing) {
  const std::size_t start = reply.find(opening);
  expect_reply(start != std::string_view::npos, reply);

  const std::string_view rest = reply.substr(start + opening.size());
  return rest.substr(0, rest.find(closing));
}

// The JSON string that follows each `name`, without its quotes.
inline std::vector<std::string_view> strings_after(std::string_view reply, std::string_view name) {
  std::vector<std::string_view> strings;
  for (std::size_t at = reply.find(name); at != std::string_view::npos; at = reply.find(name)) {
    reply.remove_prefix(at + name.size());
    strings.push_back(between(reply, "\"", '"'));
  }
  return strings;
}

inline std::string post(std::string_view path, std::string_view body) {
  return fmt::format("POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{}", path,
                     body.size(), body);
}

inline std::string post_completion(std::span<const std::string_view> leases) {
  return post("/v1/jobs/complete", fmt::format(R"({{"jobs":[{{"lease":"{}"}}]}})",
                                               fmt::join(leases, R"("},{"lease":")")));
}

}  // namespace levee::bench
