#pragma once

#include <span>

#include "protocol.h"

namespace levee::bench {

// Speaks one protocol to a port on loopback. Only the constructor blocks. Any failure throws.
class Connection {
 public:
  // Sends each greeting, and waits for its answer.
  Connection(int port, std::unique_ptr<Protocol> protocol, std::span<const std::string> greetings);
  Connection(const Connection&) = delete;
  ~Connection();

  int descriptor() const { return descriptor_; }
  bool has_unsent_output() const { return !output_.empty(); }

  // `request` must outlive the operation.
  void begin(std::string_view request);

  // Reads once. The result is valid until any connection's next call.
  ParseResult receive();

  // Sends as much as the socket takes.
  void flush();

 private:
  const int descriptor_;
  const std::unique_ptr<Protocol> protocol_;
  std::string output_;
  std::size_t sent_bytes_ = 0;
  std::string kept_input_;  // The start of a reply that took more than one read.
  std::size_t used_bytes_ = 0;
};

}  // namespace levee::bench
