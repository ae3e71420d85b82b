#include "api/grpc/unowned_socket.h"

#include <array>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

namespace levee::api::rpc {
namespace {

// The start of Linux's tcp_info. glibc's copy ends too soon, and the two headers can't be mixed.
struct TcpInfo {
  std::array<std::byte, 128> earlier_fields;
  std::uint64_t bytes_received;
};

// Returns 0 if the descriptor is not a socket.
std::uint64_t cookie_of(int descriptor) {
  std::uint64_t cookie = 0;
  socklen_t size = sizeof(cookie);
  getsockopt(descriptor, SOL_SOCKET, SO_COOKIE, &cookie, &size);
  return cookie;
}

}  // namespace

UnownedSocket::UnownedSocket(int descriptor)
    : descriptor_(descriptor), cookie_(cookie_of(descriptor)) {}

bool UnownedSocket::is_open() const {
  return cookie_ != 0 && cookie_of(descriptor_) == cookie_;
}

std::int64_t UnownedSocket::bytes_received() const {
  TcpInfo info{};
  socklen_t size = sizeof(info);
  getsockopt(descriptor_, IPPROTO_TCP, TCP_INFO, &info, &size);
  return static_cast<std::int64_t>(info.bytes_received);
}

void UnownedSocket::shut_down() const {
  // gRPC can't close a duplicate, so its number can't be reused between the check and the shutdown.
  const int copy = is_open() ? dup(descriptor_) : -1;
  if (copy < 0) {
    return;
  }

  if (cookie_of(copy) == cookie_) {
    shutdown(copy, SHUT_RDWR);
  }
  close(copy);
}

}  // namespace levee::api::rpc
