#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace levee {

struct Address {
  // Reads HOST:PORT, with brackets around an IPv6 host. `field` names it in the error.
  static Result<Address> parse(std::string_view field, std::string_view text);

  std::string to_string() const;

  std::string host;
  int port = 0;
};

}  // namespace levee
