#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/task.h"

namespace levee::live {

// A part of a stream, as it goes on the wire. Many streams may share one. Frames can be joined: in
// JSON each is some Server-Sent Events, and in protobuf a reply, which merges with the next.
using Frame = std::shared_ptr<const std::string>;

// A frontend's stream to one client. It belongs to the client's loop.
class Sink {
 public:
  virtual ~Sink() = default;

  // Sends the frames together. Waits while the client is behind, and returns false if it has gone.
  virtual Task<bool> write(std::span<const Frame> frames) = 0;

  // Cuts the client off, which ends a `write` that is waiting.
  virtual void abort() = 0;
};

}  // namespace levee::live
