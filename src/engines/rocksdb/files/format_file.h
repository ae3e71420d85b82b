#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "base/result.h"

namespace levee::rocks {

// Rises with every change to docs/storage-format.md that an older Levee could misread. Each
// rise needs a step in upgrade.cc.
inline constexpr int kFormatVersion = 3;

inline constexpr std::string_view kFormatFile = "FORMAT";

// The folder inside a data folder that holds RocksDB's files.
inline constexpr std::string_view kDatabaseFolder = "rocksdb";

// An empty file in a data folder, which exists while its job queue is the one that the ring uses.
inline constexpr std::string_view kRingQueueMarker = "RING_QUEUE";

// The folder inside kDatabaseFolder where table files are built before RocksDB ingests them.
inline constexpr std::string_view kIngestionFolder = "ingestion";

// Checks the folder's FORMAT file, and returns its version if it has one. This comes before RocksDB
// is opened, so that a store from a newer Levee is left untouched.
Result<std::optional<int>> check_format(const std::filesystem::path& folder);

// Marks the folder as a store of that format. Call it once the rest of the store is complete.
Result<> write_format(const std::filesystem::path& folder, int version);

// Marks the folder as one that no Levee may open, until `write_format`.
Result<> mark_unfinished_restore(const std::filesystem::path& folder);

// Only a salvage may open the folder between these two. Both are durable.
Result<> mark_unfinished_salvage(const std::filesystem::path& folder);
Result<> mark_finished_salvage(const std::filesystem::path& folder);
bool has_unfinished_salvage(const std::filesystem::path& folder);

// Creates the folder and its parents, so that it survives a loss of power. It may exist already.
Result<> create_folder(const std::filesystem::path& folder);

// Applies `make_private` to everything that Levee keeps in a data folder.
void make_store_private(const std::filesystem::path& folder);

// Creates or replaces a small file, atomically and durably.
Result<> replace_file(const std::filesystem::path& file, std::string_view bytes);

// Makes the folder's entries durable.
Result<> sync_folder(const std::filesystem::path& folder);

}  // namespace levee::rocks
