#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace levee::rocks {

// The names of the files below `folder` that hold the text, as it is or in hex. Table files are
// also read block by block with RocksDB's own tool, which shows old versions and tombstones too.
std::vector<std::string> files_holding(const std::filesystem::path& folder, std::string_view text);

}  // namespace levee::rocks
