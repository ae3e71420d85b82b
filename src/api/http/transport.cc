#include "api/http/transport.h"

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>

#include "base/completion.h"
#include "base/offload.h"
#include "base/tenant_executor.h"

namespace levee::api::http {
namespace {

namespace asio = boost::asio;

using Parts = std::array<asio::const_buffer, 2>;

// Has each step of an operation, and then its handler, run in a turn of that tenant.
auto in_turn_of(TenantId tenant, auto handler) {
  return asio::bind_executor(TenantExecutor(Loop::current(), tenant), std::move(handler));
}

// Returns how many bytes the socket took without waiting. Joining two short parts costs less than
// having the kernel gather them.
std::size_t write_now(Socket& socket, const Parts& parts) {
  constexpr std::size_t kMaxJoinedBytes = 1 << 10;

  boost::system::error_code ignored;
  if (asio::buffer_size(parts) > kMaxJoinedBytes) {
    return socket.write_some(parts, ignored);
  }
  std::array<char, kMaxJoinedBytes> joined;
  const std::size_t size = asio::buffer_copy(asio::buffer(joined), parts);
  return socket.write_some(asio::buffer(joined, size), ignored);
}

Task<bool> write_all(auto& stream, Parts parts) {
  const auto [error, sent] = co_await completion_of<std::size_t>([&](auto handler) {
    asio::async_write(stream, parts, in_turn_of(current_tenant(), std::move(handler)));
  });
  co_return !error;
}

}  // namespace

struct Transport::Tls {
  Tls(Socket& socket, std::shared_ptr<asio::ssl::context> given)
      : context(std::move(given)), stream(socket, *context) {}

  std::shared_ptr<asio::ssl::context> context;  // The connection may outlive a reload.
  asio::ssl::stream<Socket&> stream;
};

Transport::Transport(Socket socket, const Reloadable<TlsIdentity>* tls)
    : socket_(std::move(socket)),
      tls_(tls == nullptr ? nullptr : std::make_unique<Tls>(socket_, tls->get()->context)) {
  boost::system::error_code ignored;
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  std::ignore = socket_.non_blocking(true, ignored);
}

Transport::~Transport() = default;

Task<Transport::Handshake> Transport::handshake() {
  if (!tls_) {
    co_return Handshake::kDone;
  }

  const auto [error] = co_await completion_of([this](auto handler) {
    const TenantId tenant = Tenant::of_operation("handshake").id();
    tls_->stream.async_handshake(asio::ssl::stream_base::server,
                                 in_turn_of(tenant, std::move(handler)));
  });
  if (error.category() == asio::error::get_ssl_category() &&
      ERR_GET_REASON(error.value()) == SSL_R_HTTP_REQUEST) {
    tls_.reset();
    co_return Handshake::kClientSpokePlainHttp;
  }
  co_return error ? Handshake::kFailed : Handshake::kDone;
}

Task<Transport::Transferred> Transport::read_some(asio::mutable_buffer buffer, TenantId tenant) {
  return completion_of<std::size_t>([this, buffer, tenant](auto handler) {
    if (tls_) {
      tls_->stream.async_read_some(buffer, in_turn_of(tenant, std::move(handler)));
    } else if (tenant == TenantId::kNone) {
      socket_.async_read_some(buffer, std::move(handler));
    } else {
      socket_.async_read_some(buffer, in_turn_of(tenant, std::move(handler)));
    }
  });
}

Task<bool> Transport::write(std::string_view head, std::string_view body) {
  Parts parts = {asio::buffer(head), asio::buffer(body)};
  if (tls_) {
    co_return co_await write_all(tls_->stream, parts);
  }

  // Nearly every response fits the socket's buffer, and then needs no trip through the loop.
  const std::size_t sent = body.size() <= kMaxBytesOnLoop ? write_now(socket_, parts) : 0;
  if (sent == head.size() + body.size()) {
    co_return true;
  }

  parts[0] += sent;
  parts[1] += sent - std::min(sent, head.size());
  co_return co_await write_all(socket_, parts);
}

Transport::ClientState Transport::peek() {
  char next = 0;
  boost::system::error_code error;
  socket_.receive(asio::buffer(&next, 1), Socket::message_peek, error);
  if (error == asio::error::would_block) {
    return ClientState::kSilent;
  }

  // A TLS client's close_notify looks like any other bytes here. Mistaking a pipelined request for
  // it only ends a long poll early, while the opposite mistake would lease a job to nobody.
  return error || tls_ ? ClientState::kGone : ClientState::kSentMore;
}

}  // namespace levee::api::http
