#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"

namespace levee::cli {

// Each setting's values, as they would be typed after its flag.
using ConfigValues = std::map<std::string, std::vector<std::string>>;

// Reads a TOML file. A key that is not among `known`, with dashes or underscores, is an error.
Result<ConfigValues> read_config_file(const std::string& path, std::span<const std::string> known);

}  // namespace levee::cli
