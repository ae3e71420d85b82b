#include "server/config/settings.h"

#include <absl/strings/str_split.h>

#include "base/text.h"
#include "messages/snowflake.h"

namespace levee::server {

Flags AccessSettings::flags() {
  return {
      setting("--tokens-file", &tokens_file, "A file of bearer tokens, each as SCOPES:TOKEN"),
      setting("--tokens", &tokens, "The same entries, with spaces between them"),
      setting("--signing-keys", &signing_keys,
              "A file of keys for signed tokens, one on each line"),
      setting("--insecure", &insecure, "Listen beyond loopback even without tokens"),
      setting("--allow-host", &host_names, "Without tokens, names to answer to, with commas"),
      setting("--allow-origin", &origins, "Origins whose web pages may call the API, or * for all"),
      setting("--tls-cert", &tls_certificate, "Serve TLS on both ports, with this PEM chain"),
      setting("--tls-key", &tls_key, "Its PEM key"),
      setting("--tls-ca", &tls_authorities, "The authorities of the peers' certificates"),
      setting("--tls-name", &tls_name, "What those certificates name, if not the peers' addresses"),
  };
}

Flags LimitSettings::flags() {
  return {
      setting("--max-connections", &max_connections, "The most connections on each port"),
      setting("--max-long-polls", &max_long_polls,
              "The most long polls and watches; 0 is three quarters of --max-connections"),
      setting("--max-streams", &max_streams, "The most streams of events"),
      setting("--in-flight-mb", &in_flight_mb,
              "The size of the requests being answered, and of those in transfer"),
      setting("--user-write-rate", &user_write_rate,
              "An end user's writes a second; 0 is no limit"),
      setting("--user-write-burst", &user_write_burst, "How many of those may come at once"),
  };
}

Result<> LimitSettings::check() const {
  LEVEE_TRY(check_range("--max-connections", max_connections, 16, 10'000'000));
  LEVEE_TRY(check_range("--max-streams", max_streams, 1, 10'000'000));
  LEVEE_TRY(check_range("--max-long-polls", max_long_polls, 0, 10'000'000));
  LEVEE_TRY(check_range("--user-write-rate", user_write_rate, 0, 100'000));
  LEVEE_TRY(check_range("--user-write-burst", user_write_burst, 1, 1'000'000));
  return check_range("--in-flight-mb", in_flight_mb, 48, 1 << 20);  // The largest request must fit.
}

Flags Settings::flags() {
  return stores.flags() + queue.flags() + access.flags() + limits.flags() +
         Flags{
             setting("--http", &http, "Where to serve HTTP; port 0 picks a free one"),
             setting("--grpc", &grpc, "Where to serve gRPC; port 0 picks a free one"),
             setting("--node-id", &node_id,
                     "This node's part of each message ID, 0 to 1023; by default a free one"),
             setting("--threads", &threads, "Event loops; 0 is one for each core"),
             setting("--page-cache-mb", &page_cache_mb,
                     "Memory for hot pages of an embedded store"),
             setting("--read-spacing-ms", &read_spacing_ms,
                     "On a shared store, the least time between queries for one contended page"),
             setting("--peers", &peers,
                     "With --grpc on 0.0.0.0: addresses or DNS names among which this node finds "
                     "its own"),
             setting("--log-format", &log_format, "text, or json for one object on each line"),
             setting("--log-level", &log_level, "debug, info, warning or error"),
         };
}

Result<> Settings::check() const {
  LEVEE_TRY(check_range("--node-id", node_id.value_or(0), 0, messages::kMaxNodeId));
  LEVEE_TRY(check_range("--threads", threads, 0, 1024));
  LEVEE_TRY(check_range("--page-cache-mb", page_cache_mb, 0, 1 << 20));
  LEVEE_TRY(check_range("--read-spacing-ms", read_spacing_ms, 0, 1000));
  LEVEE_TRY(stores.check());
  LEVEE_TRY(queue.urls());
  LEVEE_TRY(queue.options());
  return limits.check();
}

std::vector<std::string> split_lists(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    for (const auto item : absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty())) {
      items.emplace_back(item);
    }
  }
  return items;
}

}  // namespace levee::server
