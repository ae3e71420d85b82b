#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>
#include <tuple>

#include "api/frontend/listener.h"
#include "api/frontend/tls.h"
#include "base/task.h"

namespace levee::api::http {

// The byte stream to one client, plain or through TLS. Closing the socket ends any pending read or
// write.
class Transport {
 public:
  using Transferred = std::tuple<boost::system::error_code, std::size_t>;

  enum class Handshake { kDone, kFailed, kClientSpokePlainHttp };
  enum class ClientState { kSilent, kSentMore, kGone };

  // `tls` is null for plain text.
  Transport(Socket socket, const Reloadable<TlsIdentity>* tls);
  ~Transport();

  Socket& socket() { return socket_; }

  // Call this first. After kClientSpokePlainHttp the transport is plain, so that the client can be
  // sent an error.
  Task<Handshake> handshake();

  // Decrypts, and resumes the caller, in a turn of that tenant.
  Task<Transferred> read_some(boost::asio::mutable_buffer buffer, TenantId tenant);

  // Sends a long body in pieces, each in a turn of the current tenant. Returns false if the client
  // has gone.
  Task<bool> write(std::string_view head, std::string_view body);

  // What the client has done since the last read. Doesn't wait, and consumes nothing.
  ClientState peek();

 private:
  struct Tls;

  Socket socket_;
  std::unique_ptr<Tls> tls_;
};

}  // namespace levee::api::http
