#pragma once

namespace levee::cql::driver {

struct Reply;

// Receives the outcome of one call into the driver.
class Completion {
 public:
  virtual ~Completion() = default;

  // Called once, on a thread of the driver, which it must not block.
  virtual void complete(Reply reply) = 0;
};

}  // namespace levee::cql::driver
