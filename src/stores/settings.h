#pragma once

#include <string>
#include <vector>

#include "base/flag.h"
#include "engines/cql/options.h"

namespace levee::stores {

// Where a node's stores are, and how it reaches them. docs/configuration.md describes each setting.
struct Settings {
  Flags flags();
  Result<> check() const;

  // How to connect to the cluster at `url`. No setting of one cluster is ever used for the other.
  const cql::ConnectOptions& options_for(const cql::Url& url) const;

  std::string data = "data";
  std::string messages_url;  // Empty for the embedded store under `data`.
  cql::ConnectOptions cql;
  std::string memory;  // Empty for the default.

  // Empty for the embedded index. It may hold a password, so it is never shown or stored.
  std::string search_url;
  std::string search_tls_ca;

  // A second cluster, for a migration. A URL names it by having one of these nodes, so the URLs
  // that a migration stores and shows say nothing of credentials.
  std::vector<std::string> other_cql_nodes;
  cql::ConnectOptions other_cql{.flag_prefix = "--other-cql"};
};

}  // namespace levee::stores
