#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "base/result.h"

namespace levee::fdb {

inline constexpr std::string_view kUrlScheme = "fdb:";

// fdb:CLUSTER_FILE[?prefix=levee&timeout_ms=10000]
struct Url {
  std::string cluster_file;

  // All keys start with this. Levee treats two prefixes in one cluster as two databases.
  std::string prefix = "levee";

  // How long a transaction may take, with all its retries.
  std::chrono::milliseconds timeout{10'000};

  // Returns the URL with only the parts that identify the database.
  std::string name() const;
};

Result<Url> parse_url(std::string_view text);

}  // namespace levee::fdb
