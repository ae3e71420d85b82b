#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "stores/opener.h"

namespace levee::stores {

// All the stores that hold a node's data.
struct StoreInventory {
  std::vector<std::filesystem::path> folders;  // The data folder comes first.
  std::set<std::string> left_out;              // The URLs of the stores that are in no folder.
  bool has_embedded_store = false;  // If not, no messages or jobs are served from these folders.

  bool operator==(const StoreInventory&) const = default;
};

// Finds the stores from the data folder's layout and from migration records, and opens every
// folder among them. Fails if a folder is missing, or if a tier's location is unknown. Blocks.
Result<StoreInventory> take_inventory(Opener& opener);

}  // namespace levee::stores
