#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/access/authorizer.h"
#include "api/frontend/tls.h"
#include "base/address.h"
#include "client/credentials.h"
#include "server/config/settings.h"

namespace levee::server {

// Who may use this server, and how it authenticates to its peers. It is built from AccessSettings
// and the files that they name.
struct AccessPolicy {
  static Result<AccessPolicy> load(const Settings& settings);

  // Fails if listening there would let in anyone on the network, unless that was asked for.
  Result<> check_exposure(std::string_view flag, const Address& address) const;

  api::Keyring keyring;
  api::AllowedOrigins origins;
  std::optional<api::TlsIdentity> tls;
  client::Credentials for_peers;
  bool allows_insecure = false;
};

}  // namespace levee::server
