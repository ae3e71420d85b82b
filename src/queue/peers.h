#pragma once

#include <stop_token>
#include <string>

#include "base/result.h"
#include "base/task.h"
#include "base/time.h"

namespace levee::queue {

// Carries a request to `Service::answer_peer` on another server of the queue, and its reply back.
class Peers {
 public:
  virtual ~Peers() = default;

  // Any loop may call it. After kUnavailable the request surely wasn't delivered, and after
  // kUnknown it may have been. Any other error is the peer's own refusal, as of a bad token.
  virtual Task<Result<std::string>> call(std::string address, std::string request, Duration timeout,
                                         std::stop_token stop) = 0;
};

}  // namespace levee::queue
