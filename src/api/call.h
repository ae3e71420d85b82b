#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "base/task.h"
#include "wire/schema.h"

namespace levee::api {

enum class Encoding { kJson, kProtobuf };

// What a front knows of a request, beside the request itself.
struct Call {
  Encoding encoding = Encoding::kProtobuf;

  // For operations that wait: set when the client has gone, or the server is stopping.
  std::stop_token stop;

  // It says that it is from another node of the ring. Anyone can say so, and it grants nothing.
  bool is_forwarded = false;
};

// An encoded response. Many calls may share one.
using Reply = std::shared_ptr<const std::string>;

Reply encode(const wire::Proto& response, Encoding encoding);

// Where the replies of a streaming operation go.
class Stream {
 public:
  virtual ~Stream() = default;

  // Waits while the client is behind. Returns false if it has gone.
  virtual Task<bool> write(Reply reply) = 0;
};

}  // namespace levee::api
