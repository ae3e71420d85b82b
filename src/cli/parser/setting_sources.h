#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace levee::cli {

// Where a setting's value came from, if not from its flag.
struct SettingSource {
  std::string flag;   // "--node-id"
  std::string name;   // As the user wrote it: "LEVEE_NODE_ID" or "node_id".
  std::string place;  // "levee.toml:3". Empty for a variable.
  std::vector<std::string> values;
};

// The rest of Levee knows a setting only by its flag. This words an error by what the user really
// wrote: "--threads must be..." becomes "levee.toml:3: threads must be...". An error that holds a
// setting's path or address instead gets its source added. No value is ever added.
std::string blame_sources(const Error& error, const std::vector<SettingSource>& sources);

}  // namespace levee::cli
