#pragma once

#include <cstdint>

namespace levee::api::rpc {

// A TCP socket that gRPC owns, and may close at any time. Its number may then go to another file,
// so it is recognised by the kernel's cookie, which is never reused.
class UnownedSocket {
 public:
  explicit UnownedSocket(int descriptor);

  bool is_open() const;

  // The total since the socket was opened. It is meaningless once the socket has been closed.
  std::int64_t bytes_received() const;

  // Ends the connection, upon which gRPC closes the socket.
  void shut_down() const;

 private:
  int descriptor_;
  std::uint64_t cookie_;
};

}  // namespace levee::api::rpc
