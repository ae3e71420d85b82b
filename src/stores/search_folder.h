#pragma once

#include <cstdint>
#include <filesystem>

#include "base/result.h"

// The folder `search` of a data folder holds one of two things: the embedded index or, with
// --search, the store's lineage. That is a random number which stands for the store's history, so
// that an index elsewhere is built again for a store that has been restored or salvaged.
//
// The calls that change the folder need the data folder's lock, and no open index. They all block.
namespace levee::stores {

std::filesystem::path search_folder(const std::filesystem::path& data);

// Whether the data folder was last served with --search.
bool has_external_index(const std::filesystem::path& data);

// Gives the lineage. If there is none, a new one takes the place of the embedded index.
Result<std::uint64_t> read_or_create_lineage(const std::filesystem::path& data);

// Removes the index or the lineage, and then the folder if it is empty. Other files stay, since a
// data folder may be shared with the user's own.
Result<> remove_search_folder(const std::filesystem::path& data);

// Has the index, wherever it is, built again from the store.
Result<> invalidate_search_index(const std::filesystem::path& data);

}  // namespace levee::stores
