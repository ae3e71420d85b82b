#pragma once

#include <string>
#include <vector>

#include "archive/run/read_options.h"
#include "base/flag.h"
#include "base/result.h"

namespace levee::cli {

// The flags of `levee import` that supply what a file itself doesn't say.
struct ReadFlags {
  Flags flags();

  Result<archive::ReadOptions> to_options() const;

  // Fails if a flag was given that applies only to files.
  Result<> check_none_is_for_files() const;

  std::optional<std::string> account;
  std::optional<std::string> channel;
  std::optional<std::string> author;
  std::optional<std::string> timezone;
  std::optional<std::string> date_order;
  std::vector<std::string> mappings;
  std::optional<std::string> encoding;
  std::optional<std::string> quoting;
  std::int64_t max_expansion = archive::ReadOptions::kDefaultMaxExpansion;
};

}  // namespace levee::cli
