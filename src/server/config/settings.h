#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/flag.h"
#include "base/result.h"
#include "server/config/queue_settings.h"
#include "stores/settings.h"

namespace levee::server {

inline constexpr const char* kDefaultGrpcAddress = "127.0.0.1:7481";

// docs/access.md describes each.
struct AccessSettings {
  Flags flags();

  std::vector<std::string> tokens;
  std::optional<std::string> tokens_file;
  std::optional<std::string> signing_keys;
  bool insecure = false;
  std::vector<std::string> host_names;
  std::vector<std::string> origins;

  std::string tls_certificate;
  std::string tls_key;
  std::string tls_authorities;
  std::string tls_name;
};

// docs/limits.md describes each.
struct LimitSettings {
  Flags flags();
  Result<> check() const;

  std::int64_t max_connections = 20'000;
  std::int64_t max_long_polls = 0;
  std::int64_t max_streams = 20'000;
  std::int64_t in_flight_mb = 128;
  std::int64_t user_write_rate = 10;
  std::int64_t user_write_burst = 100;
};

// All the settings of `levee serve`. docs/configuration.md describes each.
struct Settings {
  Flags flags();
  Result<> check() const;

  stores::Settings stores;
  QueueSettings queue;
  AccessSettings access;
  LimitSettings limits;
  std::string http = "127.0.0.1:7480";
  std::string grpc = kDefaultGrpcAddress;
  std::optional<std::int64_t> node_id;
  std::int64_t threads = 0;
  std::int64_t page_cache_mb = 64;
  std::int64_t read_spacing_ms = 3;
  std::vector<std::string> peers;
  std::string log_format = "text";
  std::string log_level = "info";
};

// The items of a setting that may be repeated, and may hold several with commas between them.
std::vector<std::string> split_lists(const std::vector<std::string>& lists);

}  // namespace levee::server
