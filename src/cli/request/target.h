#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/flag.h"
#include "client/client.h"
#include "server/config/settings.h"

namespace levee::cli {

// The flags that all client commands share: which server or stopped store a command talks to, and
// how it prints.
struct Target {
  enum class MissingStore { kRefuse, kCreate };

  Flags flags();
  Flags server_flags();  // For a command that only a running server can carry out.

  // Connects to the server, or opens the stopped store.
  Result<std::unique_ptr<client::Client>> connect(
      MissingStore missing = MissingStore::kRefuse) const;

  // Connects, for a command that makes one call.
  template <class Response>
  Result<Response> call(const wire::Proto& request,
                        MissingStore missing = MissingStore::kRefuse) const {
    return LEVEE_TRY(connect(missing))->call<Response>(request);
  }

  std::string server = server::kDefaultGrpcAddress;
  std::optional<std::string> data;
  bool json = false;

  std::string token;
  bool tls = false;  // Either of the next two turns it on too.
  std::string tls_authorities;
  std::string tls_name;
};

}  // namespace levee::cli
