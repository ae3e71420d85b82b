#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace levee::opensearch {

// The parts of Options::url.
struct Location {
  std::string origin;  // Such as "https://host:9200". It is safe to show.
  std::string index;
  std::string user;  // Empty for none.
  std::string password;
};

Result<Location> parse_location(std::string_view url);

}  // namespace levee::opensearch
