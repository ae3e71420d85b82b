#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace levee::client {

// How a client verifies the server's TLS certificate.
struct Trust {
  // Reads the authorities from a PEM file. Without a path they are the system's.
  static Result<Trust> load(const std::string& authorities_path, std::string server_name);

  std::string authorities;  // PEM; empty for the system's.
  std::string server_name;  // What the certificate must name; empty for the host that is called.

  bool operator==(const Trust&) const = default;
};

// How a command authenticates to a server, or a node to its peers.
struct Credentials {
  std::string token;         // Empty for none.
  std::optional<Trust> tls;  // Absent for plain text.
};

// Checks that any HTTP header and gRPC metadata can carry the token, and that it is too long to
// guess. `field` names it in the error, which never shows the token.
Result<> check_token(std::string_view field, std::string_view token);

// Whether it has the form of a signed token: three parts in base64url, of up to 4 KiB together.
bool looks_signed(std::string_view token);

}  // namespace levee::client
