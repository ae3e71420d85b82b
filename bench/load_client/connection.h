#pragma once

#include "protocol.h"

namespace levee::bench {

// Speaks one protocol over a blocking socket to a port on loopback. Any failure throws.
class Connection {
 public:
  Connection(int port, std::unique_ptr<Protocol> protocol);
  Connection(const Connection&) = delete;
  ~Connection();

  int descriptor() const { return descriptor_; }

  // `request` must outlive the operation.
  void begin(std::string_view request);

  // Reads once. Gives the answer if that ends the operation; it is valid until any connection's
  // next call.
  std::optional<std::string_view> receive();

 private:
  void flush();

  const int descriptor_;
  const std::unique_ptr<Protocol> protocol_;
  std::string output_;
  std::string unused_input_;
};

}  // namespace levee::bench
