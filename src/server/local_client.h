#pragma once

#include <memory>
#include <string>

#include "client/client.h"

namespace levee::server {

// Opens a stopped store in this process, and calls the same operations on it that a server would.
// It first applies the erasures that a restore has left. An erasure that the client starts runs
// while the client lives, and otherwise goes on at the server's next start.
Result<std::unique_ptr<client::Client>> open_local_client(const std::string& data);

// The same, for an import of files. The messages that it adds are durable only after the client's
// `flush`.
Result<std::unique_ptr<client::Client>> open_bulk_client(const std::string& data);

}  // namespace levee::server
