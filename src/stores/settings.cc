#include "stores/settings.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "stores/url.h"

namespace levee::stores {
namespace {

// Each as HOST:PORT, in lower case.
Result<std::vector<std::string>> parse_node_lists(const std::vector<std::string>& lists) {
  std::vector<std::string> nodes;
  for (const std::string& list : lists) {
    for (const auto text : absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty())) {
      const Result<std::string> node = cql::parse_node(absl::AsciiStrToLower(text));
      if (!node || node->contains('@')) {
        return invalid("--other-cql-nodes must be HOST or HOST:PORT, with commas between them");
      }
      nodes.push_back(*node);
    }
  }
  return nodes;
}

}  // namespace

Flags Settings::flags() {
  const Flags own = {
      setting("--data", &data, "The folder of the embedded store"),
      setting("--messages", &messages_url,
              "Where messages are stored instead: rocksdb:DIR or cql://HOST/KEYSPACE"),
      setting("--memory", &memory,
              "One budget for caches and write buffers, such as 4GiB; 512MiB by default"),
      setting("--search", &search_url,
              "Keep the search index in OpenSearch: http[s]://[USER:PASSWORD@]HOST:PORT[/INDEX]"),
      setting("--search-tls-ca", &search_tls_ca,
              "For an https:// URL, trust the authorities in this PEM file"),
  };
  const Flag other_nodes =
      setting("--other-cql-nodes", &other_cql_nodes,
              "Hosts of a second cluster, which gets the settings below instead of --cql-*");
  return own + cql.flags() + Flags{other_nodes} + other_cql.flags();
}

Result<> Settings::check() const {
  if (data.empty()) {
    return invalid("--data must name a folder");
  }
  if (const Result<> url = check_message_url(messages_url); !url) {
    return invalid("--messages: {}", url.error().message);
  }
  if (!search_tls_ca.empty() && !search_url.starts_with("https://")) {
    return invalid("--search-tls-ca needs --search with an https:// URL");
  }
  LEVEE_TRY(cql.check());
  LEVEE_TRY(other_cql.check());

  const cql::ConnectOptions unset{.flag_prefix = other_cql.flag_prefix};
  if (LEVEE_TRY(parse_node_lists(other_cql_nodes)).empty() && other_cql != unset) {
    return invalid(
        "the --other-cql-* settings need --other-cql-nodes, the hosts that they are for");
  }
  return {};
}

const cql::ConnectOptions& Settings::options_for(const cql::Url& url) const {
  const auto others = parse_node_lists(other_cql_nodes).value_or(std::vector<std::string>());
  const bool is_other = std::ranges::any_of(url.nodes, [&](const std::string& node) {
    return std::ranges::count(others, absl::AsciiStrToLower(node)) > 0;
  });
  return is_other ? other_cql : cql;
}

}  // namespace levee::stores
