#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "cli/parser/setting_sources.h"

namespace levee::cli {

// Reads a TOML file. Each key must be one of the `known` settings, which are flags without their
// leading dashes, and may have underscores for dashes. Its values are given as they would be typed.
Result<std::vector<SettingSource>> read_config_file(const std::string& path,
                                                    std::span<const std::string> known);

}  // namespace levee::cli
