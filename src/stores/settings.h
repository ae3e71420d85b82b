#pragma once

#include <string>

#include "base/flag.h"
#include "engines/cql/options.h"

namespace levee::stores {

// Where a node's stores are, and how it reaches them. docs/configuration.md describes each setting.
struct Settings {
  Flags flags();

  std::string data = "data";
  std::string messages_url;  // Empty for the embedded store under `data`.
  cql::ConnectOptions cql;
  std::string memory;  // Empty for the default.
};

}  // namespace levee::stores
