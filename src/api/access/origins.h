#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace levee::api {

// The origins, other than the server's own, whose web pages may call it. Thread-safe.
class AllowedOrigins {
 public:
  // Takes the values of --allow-origin: each is SCHEME://HOST[:PORT], or `*` for every origin.
  static Result<AllowedOrigins> parse(std::span<const std::string> values);

  // `origin` is a request's Origin header. An empty one is never allowed.
  bool allows(std::string_view origin) const;

  bool allows_all() const { return allows_all_; }
  bool empty() const { return !allows_all_ && origins_.empty(); }

 private:
  bool allows_all_ = false;
  std::vector<std::string> origins_;  // As a browser writes them.
};

}  // namespace levee::api
