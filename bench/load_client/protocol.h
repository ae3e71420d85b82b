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
  std::optional<std::string_view> error;   // Ends it as a failure. The connection is still good.
  std::size_t items = 1;  // How many messages, jobs or changes the answer stands for.
};

// One connection's side of a protocol. It carries one operation at a time, and does no I/O: it
// appends the bytes to send to `output`. A reply that it can't make sense of throws.
class Protocol {
 public:
  virtual ~Protocol() = default;

  // What a new connection says at once, without waiting for a reply.
  virtual void open(std::string& /*output*/) {}

  // Whether an operation waits for something that another lane does, and so may never end.
  virtual bool is_long_poll() const { return false; }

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

// The same for a call whose replies are a stream. An answer is all the whole replies that have
// come, and the next operation goes on with the same call.
std::unique_ptr<Protocol> grpc_stream_protocol();

// The request is a batch of sends or of new jobs. The items are those that Levee accepted.
std::unique_ptr<Protocol> http_batch_protocol();
std::unique_ptr<Protocol> grpc_batch_protocol();

// The request is a lease that waits. An operation first completes the jobs of the one before.
std::unique_ptr<Protocol> http_worker_protocol();
std::unique_ptr<Protocol> grpc_worker_protocol();

// An operation waits for a channel's next changes. Over HTTP the request is only a path with a
// query, to which the last cursor is added. Over gRPC it is a call of WatchChanges.
std::unique_ptr<Protocol> http_follower_protocol();
std::unique_ptr<Protocol> grpc_follower_protocol();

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
