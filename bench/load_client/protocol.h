#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace levee::bench {

struct ParseResult {
  std::size_t used = 0;  // The rest of the input is offered again, with whatever follows it.
  std::optional<std::string_view> answer;  // Ends the operation. Valid until the next call.
};

// One connection's side of a protocol. It carries one operation at a time, and does no I/O: it
// appends the bytes to send to `output`. Any reply but a success throws.
class Protocol {
 public:
  virtual ~Protocol() = default;

  // Sends the request as it is, unless the protocol wraps it.
  virtual void begin(std::string_view request, std::string& output) { output += request; }

  virtual ParseResult receive(std::string_view input, std::string& output) = 0;
};

// One request and its reply. The answer of HTTP is the body, and of the others the whole reply.
std::unique_ptr<Protocol> http_protocol();
std::unique_ptr<Protocol> postgres_protocol();
std::unique_ptr<Protocol> redis_protocol();

// A request is the method's path, a line break, and a message with its gRPC prefix.
std::unique_ptr<Protocol> grpc_protocol();

// The request enqueues a job. The operation goes on to lease one, and to complete it.
std::unique_ptr<Protocol> levee_job_protocol();
std::unique_ptr<Protocol> beanstalkd_job_protocol();

// The same for a request that enqueues any number of jobs. Its leases may wait, or come short.
std::unique_ptr<Protocol> levee_batch_protocol();

inline void expect_reply(bool is_right, std::string_view reply) {
  constexpr std::size_t kShownBytes = 400;
  if (!is_right) {
    throw std::runtime_error("unexpected reply: " + std::string(reply.substr(0, kShownBytes)));
  }
}

}  // namespace levee::bench
