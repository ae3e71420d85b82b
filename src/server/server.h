#pragma once

#include "server/config/settings.h"

namespace levee::server {

// Serves until SIGTERM or SIGINT, and then finishes what is in flight. Call it before the process
// has other threads, so that none of them takes the signal.
Result<> serve(const Settings& settings);

}  // namespace levee::server
