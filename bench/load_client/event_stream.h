#pragma once

#include <functional>

#include "protocol.h"

namespace levee::bench {

// Server-Sent Events over HTTP/1.1, chunked or not. The operation ends with the reply's head. From
// then on, `on_data` gets each `data` line of each event that has arrived whole.
std::unique_ptr<Protocol> event_stream_protocol(std::function<void(std::string_view)> on_data);

}  // namespace levee::bench
