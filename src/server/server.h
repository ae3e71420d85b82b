#pragma once

#include "server/config/settings.h"

namespace levee::server {

// Serves until SIGTERM or SIGINT, and then finishes what is in flight. SIGHUP reloads the tokens,
// keys and certificates. Call it before the process has other threads, so that none of them takes
// a signal.
Result<> serve(const Settings& settings);

}  // namespace levee::server
