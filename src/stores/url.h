#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/result.h"

// A store is named by a URL: rocksdb:DIR for an embedded store, which lives in a folder, and
// cql://HOST/KEYSPACE or fdb:CLUSTER_FILE for one in a cluster.
namespace levee::stores {

inline constexpr std::string_view kRocksScheme = "rocksdb:";

// Convert between an embedded store's folder and its URL. Other stores have no folder.
std::string url_of_folder(const std::filesystem::path& folder);
std::optional<std::filesystem::path> folder_of(std::string_view url);

// Check the form of a URL, and open nothing. An empty one means the embedded store under --data. An
// error never repeats what could be a password.
Result<> check_message_url(std::string_view url);
Result<> check_queue_url(std::string_view url);

// Whether the URL names a message store that several nodes can serve at once.
bool is_shared_message_store(std::string_view url);

// The first database node of a store in a cluster. Otherwise an empty address. For FoundationDB it
// reads the cluster file, and so blocks.
Address first_database_node(std::string_view url);

// The URL of each tier's database, by the tier's name.
using TierUrls = std::map<std::string, std::string>;

// Parses the values of --queue, each of which is TIER=URL.
Result<TierUrls> parse_tier_urls(const std::vector<std::string>& tiers);

}  // namespace levee::stores
