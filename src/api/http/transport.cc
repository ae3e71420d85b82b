#include "api/http/transport.h"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "base/offload.h"
#include "base/tenant_executor.h"

namespace levee::api::http {
namespace {

namespace asio = boost::asio;

constexpr auto kOrError = asio::as_tuple(asio::use_awaitable_t<Executor>());

// Has each step of an operation, and then the awaiting task, run in a turn of that tenant.
auto in_turn_of(TenantId tenant) {
  return asio::bind_executor(TenantExecutor(Loop::current(), tenant), kOrError);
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

  const auto [error] = co_await tls_->stream.async_handshake(
      asio::ssl::stream_base::server, in_turn_of(Tenant::of_operation("handshake").id()));
  if (error.category() == asio::error::get_ssl_category() &&
      ERR_GET_REASON(error.value()) == SSL_R_HTTP_REQUEST) {
    tls_.reset();
    co_return Handshake::kClientSpokePlainHttp;
  }
  co_return error ? Handshake::kFailed : Handshake::kDone;
}

Task<Transport::Transferred> Transport::read_some(asio::mutable_buffer buffer, TenantId tenant) {
  if (tls_) {
    return tls_->stream.async_read_some(buffer, in_turn_of(tenant));
  }
  return tenant == TenantId::kNone ? socket_.async_read_some(buffer, kOrError)
                                   : socket_.async_read_some(buffer, in_turn_of(tenant));
}

Task<bool> Transport::write(std::string_view head, std::string_view body) {
  std::array<asio::const_buffer, 2> parts = {asio::buffer(head), asio::buffer(body)};
  const TenantId tenant = current_tenant();
  if (tls_) {
    co_return !std::get<0>(co_await asio::async_write(tls_->stream, parts, in_turn_of(tenant)));
  }

  // Nearly every response fits the socket's buffer, and then needs no trip through the loop.
  boost::system::error_code error;
  const std::size_t sent = body.size() <= kMaxBytesOnLoop ? socket_.write_some(parts, error) : 0;
  if (sent == head.size() + body.size()) {
    co_return true;
  }

  parts[0] += sent;
  parts[1] += sent - std::min(sent, head.size());
  co_return !std::get<0>(co_await asio::async_write(socket_, parts, in_turn_of(tenant)));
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
