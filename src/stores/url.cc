#include "stores/url.h"

#include "base/text.h"
#include "engines/cql/options.h"
#include "engines/fdb/cluster_file.h"
#include "engines/fdb/url.h"

namespace levee::stores {

std::string url_of_folder(const std::filesystem::path& folder) {
  return std::string(kRocksScheme) + folder.string();
}

std::optional<std::filesystem::path> folder_of(std::string_view url) {
  if (!url.starts_with(kRocksScheme)) {
    return std::nullopt;
  }
  return url.substr(kRocksScheme.size());
}

Result<> check_message_url(std::string_view url) {
  if (url.starts_with(cql::kUrlScheme)) {
    LEVEE_TRY(cql::parse_url(url));
  } else if (!url.empty() && !url.starts_with(kRocksScheme)) {
    return invalid("a message store's URL must be rocksdb:DIR or cql://HOST/KEYSPACE, not {}",
                   quote(cut_at(url, ':').before));
  }
  return {};
}

Result<> check_queue_url(std::string_view url) {
  if (url.starts_with(fdb::kUrlScheme)) {
    LEVEE_TRY(fdb::parse_url(url));
  } else if (!url.empty() && !url.starts_with(kRocksScheme)) {
    return invalid("a queue's URL must be rocksdb:DIR or fdb:CLUSTER_FILE, not {}",
                   quote(cut_at(url, ':').before));
  }
  return {};
}

bool is_shared_message_store(std::string_view url) {
  return url.starts_with(cql::kUrlScheme);
}

Address first_database_node(std::string_view url) {
  if (url.starts_with(fdb::kUrlScheme)) {
    const fdb::Url cluster = fdb::parse_url(url).value_or(fdb::Url());
    return fdb::first_coordinator(cluster.cluster_file).value_or(Address());
  }

  const Result<cql::Url> parsed = cql::parse_url(url);
  return Address::parse("a node", parsed ? parsed->nodes.front() : "").value_or(Address());
}

Result<TierUrls> parse_tier_urls(const std::vector<std::string>& tiers) {
  TierUrls by_tier;

  for (const std::string& given : tiers) {
    // A URL has a colon before any equals sign of its own.
    const std::size_t split = given.find_first_of("=:");
    if (split == std::string::npos || given[split] != '=') {
      return invalid("--queue must be TIER=URL, such as default=fdb:fdb.cluster, got {}",
                     quote(given));
    }

    const std::string tier = given.substr(0, split);
    LEVEE_TRY(check_name("the tier of --queue", tier));
    if (const Result<> url = check_queue_url(given.substr(split + 1)); !url) {
      return invalid("--queue: {}", url.error().message);
    }
    if (!by_tier.emplace(tier, given.substr(split + 1)).second) {
      return invalid("--queue names tier {} twice", quote(tier));
    }
  }
  return by_tier;
}

}  // namespace levee::stores
