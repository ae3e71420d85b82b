#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/flag.h"
#include "base/result.h"

namespace levee::cql {

inline constexpr std::string_view kUrlScheme = "cql://";

// Identifies a store: cql://HOST[:PORT][,HOST...]/KEYSPACE[?replication=3&bucket=10d].
struct Url {
  std::vector<std::string> nodes;
  std::string keyspace;

  // These two apply only to a new store. An existing store keeps its own.
  std::optional<int> replication;
  std::optional<std::chrono::hours> bucket_width;

  // Set by `commitlog_sync=periodic`: the user accepts that a power cut loses the last writes of a
  // keyspace with one replica.
  bool accepts_periodic_sync = false;
};

Result<Url> parse_url(std::string_view text);

// Reads HOST or HOST:PORT, and returns it with its port, as `Url::nodes` has it.
Result<std::string> parse_node(std::string_view text);

// How this process connects and logs in to a cluster. An empty string means that a setting is
// unset.
struct ConnectOptions {
  Flags flags();
  Result<> check() const;
  bool operator==(const ConnectOptions&) const = default;

  std::string datacenter;  // May be left out while the cluster has only one.
  std::string user;
  std::string password;

  bool tls = false;  // Naming any of the files turns it on too.
  std::string tls_ca_file;
  std::string tls_certificate_file;
  std::string tls_key_file;

  std::int64_t timeout_ms = 10'000;

  std::string flag_prefix = "--cql";  // What the names of its flags begin with.
};

}  // namespace levee::cql
