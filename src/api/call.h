#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "api/principal.h"
#include "base/task.h"
#include "live/sink.h"
#include "wire/schema.h"

namespace levee::api {

enum class Encoding { kJson, kProtobuf };

// What a frontend knows about a request, apart from the request message.
struct Call {
  Encoding encoding = Encoding::kProtobuf;

  // For operations that wait: set when the client has gone, or the server is stopping.
  std::stop_token stop;

  // The request claims to come from another node of the ring. Anyone can claim that, so it grants
  // no rights.
  bool is_forwarded = false;

  // The request's size on the wire, by which a handler decides what to `offload`.
  std::size_t request_bytes = 0;

  // The request has been checked against it before a handler sees either.
  Principal principal;
};

// An encoded response. Many calls may share one.
using Reply = std::shared_ptr<const std::string>;

Reply encode(const wire::Proto& response, Encoding encoding);

// Where the replies of a streaming operation go.
using Stream = live::Sink;

}  // namespace levee::api
