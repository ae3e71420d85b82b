#include "api/http/connection.h"

#include <boost/beast/core/flat_buffer.hpp>
#include <fmt/compile.h>

#include "api/admission/tenant.h"
#include "api/http/common_headers.h"
#include "api/http/event_response.h"
#include "api/http/request_parser.h"
#include "base/offload.h"

namespace levee::api::http {
namespace {

namespace beast = boost::beast;
using namespace std::literals;

constexpr std::size_t kHeaderReadBytes = 4 << 10;
constexpr std::size_t kBodyReadBytes = 64 << 10;

// Any connection may hold a body or a reply up to this size. A larger one counts as a transfer,
// and a larger body is read only after the client has been authorized.
constexpr std::size_t kUncountedBytes = kSmallRequestBytes;

constexpr Duration kHandshakeTimeout = 10s;

// A client has at least this long to send its next request, or to read its response. It is longer
// than load balancers keep an idle connection, so that they close first.
constexpr Duration kIdleTimeout = 120s;

// The timeout once the server is stopping, or has refused to read any further.
constexpr Duration kClosingTimeout = 3s;

// For the comment that says why a stream has ended.
constexpr Duration kLastEventTimeout = 1s;

EventResponse::Body event_body_for(const Parser::value_type& request) {
  constexpr unsigned kFirstVersionWithChunks = 11;
  if (request.method() == beast::http::verb::head) {
    return EventResponse::Body::kNone;
  }
  return request.version() < kFirstVersionWithChunks ? EventResponse::Body::kUntilClose
                                                     : EventResponse::Body::kChunked;
}

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, const ConnectionContext& context)
      : transport_(std::move(socket), context.tls), context_(context) {}

  Task<> serve();

  // Called when the server is stopping. A request in progress is still answered.
  void drain();

 private:
  enum class State { kIdle, kReceiving, kAnswering, kSending };

  // Each of these three sets `refusal_` if the client must be sent an error before the close.
  Task<> answer_requests();
  Task<bool> read(Parser& parser);
  bool may_read_body(const Parser& parser, bool is_first_time);

  TenantId payer_of(const Parser& parser) const;
  std::string begin_stream();
  void end_answer();
  void count_reply(Response& response, bool may_refuse);
  void begin_transfer();
  void abandon_transfer();
  Task<> refuse(Response response);
  std::string_view format_head(const Response& response, bool keep_alive);

  void watch_client();
  void set_timeout(Duration timeout);
  void close();

  Transport transport_;
  const ConnectionContext& context_;
  std::optional<ConnectionSlot> slot_;
  std::optional<Transfer> transfer_;
  std::optional<Response> refusal_;
  std::string origin_;  // The latest request's Origin header, if any origin is allowed.

  beast::flat_buffer received_;
  fmt::memory_buffer head_;
  State state_ = State::kIdle;
  std::stop_source stop_;
  bool is_watching_ = false;

  std::unique_ptr<Clock::Alarm> watchdog_;
  bool has_progressed_ = false;
};

Task<> Connection::serve() {
  co_await context_.slots.make_room();
  slot_.emplace(context_.slots, [this] { close(); });
  set_timeout(kHandshakeTimeout);

  const Transport::Handshake handshake = co_await transport_.handshake();
  if (handshake == Transport::Handshake::kClientSpokePlainHttp) {
    refusal_ = error_response({Code::kInvalidArgument, "this port serves TLS: use https://"});
  } else if (handshake == Transport::Handshake::kDone && slot_->is_refused()) {
    refusal_ = error_response({Code::kResourceExhausted, "the server has too many connections"});
  } else if (handshake == Transport::Handshake::kDone) {
    set_timeout(kIdleTimeout);
    co_await answer_requests();
  }

  transfer_.reset();
  if (refusal_) {
    co_await refuse(std::move(*refusal_));
  }

  watchdog_.reset();
  slot_.reset();
  close();
}

Task<> Connection::answer_requests() {
  Request request{.stop = stop_.get_token(),
                  .watch_client = [this] { watch_client(); },
                  .on_decoded = [this] { transfer_.reset(); }};
  for (bool keep_alive = true; keep_alive && !stop_.stop_requested();) {
    Parser parser;
    const bool is_read = co_await read(parser) && transport_.socket().is_open();
    if (!context_.origins.empty()) {
      origin_ = std::string_view(parser.get()[beast::http::field::origin]);
    }
    if (is_read) {
      refusal_ = fill_request(parser, request);
    }
    if (!is_read || refusal_) {
      break;
    }

    state_ = State::kAnswering;
    slot_->begin_answer();
    EventResponse events(transport_, event_body_for(parser.get()),
                         [this] { return begin_stream(); });
    request.stream = &events;
    Response response = co_await context_.router.answer(request);
    end_answer();
    if (events.has_begun()) {
      set_timeout(kLastEventTimeout);
      co_await events.finish(*response.body);
      break;
    }

    // Free both buffers now: the client may be slow to read the reply, or to send its next request.
    if (request.body.size() > kUncountedBytes) {
      discard(request.body.size(), std::exchange(parser.get().body(), {}));
      received_.shrink_to_fit();
    }
    if (response.body->size() > kUncountedBytes) {
      count_reply(response, /*may_refuse=*/request.method == "GET");
    }

    keep_alive = parser.get().keep_alive() && !stop_.stop_requested();
    const std::string_view body = request.method == "HEAD" ? "" : std::string_view(*response.body);
    const bool is_written = co_await transport_.write(format_head(response, keep_alive), body);
    transfer_.reset();
    discard(body.size(), std::move(response.body));
    if (!is_written) {
      break;
    }
  }
}

// Gives the headers that every response has.
std::string Connection::begin_stream() {
  slot_->become_stream();
  received_.shrink_to_fit();

  head_.clear();
  append_common_headers(head_, context_.clock.now(), context_.origins, origin_);
  return fmt::to_string(head_);
}

void Connection::end_answer() {
  slot_->end_answer();
  state_ = State::kSending;
  has_progressed_ = true;
  if (std::exchange(is_watching_, false)) {
    beast::error_code ignored;
    std::ignore = transport_.socket().cancel(ignored);
  }
}

Task<bool> Connection::read(Parser& parser) {
  parser.header_limit(kMaxHeaderBytes);
  parser.body_limit(wire::kMaxRequestBytes);

  // Let the loop's other connections run first. A pipelined request must not keep them waiting,
  // and a read straight after a reply would find nothing yet. The next request may be another
  // tenant's, so it doesn't wait for the last one's turn.
  co_await continue_as(TenantId::kNone);

  for (bool has_begun_body = false;;) {
    beast::error_code error;
    while (received_.size() > 0 && !parser.is_done() && !error) {
      received_.consume(parser.put(received_.data(), error));
    }
    if (parser.is_done()) {
      // A large body goes on counting while it waits for the helper thread to decode it.
      if (transfer_ && !transfer_->complete()) {
        refusal_ = error_response(AdmissionControl::transfer_dropped_error());
      }
      co_return !refusal_;
    }
    if (error && error != beast::http::error::need_more) {
      refusal_ = parse_error_response(error);
      co_return false;
    }
    if (received_.size() > kMaxHeaderBytes) {  // The parser doesn't bound a chunk's header.
      refusal_ = parse_error_response(beast::http::error::header_limit);
      co_return false;
    }

    state_ = parser.got_some() ? State::kReceiving : State::kIdle;
    if (parser.is_header_done()) {
      const bool is_first_time = !std::exchange(has_begun_body, true);
      if (!may_read_body(parser, is_first_time)) {
        co_return false;
      }
      if (is_first_time &&
          beast::iequals(parser.get()[beast::http::field::expect], "100-continue")) {
        co_await transport_.write("HTTP/1.1 100 Continue\r\n\r\n", "");
      }
    }

    const auto buffer = received_.prepare(transfer_ ? kBodyReadBytes : kHeaderReadBytes);
    const auto [read_error, bytes] = co_await transport_.read_some(buffer, payer_of(parser));
    if (transfer_ && transfer_->is_dropped()) {
      refusal_ = error_response(AdmissionControl::transfer_dropped_error());
    }
    if (read_error || refusal_) {
      co_return false;
    }
    received_.commit(bytes);
  }
}

bool Connection::may_read_body(const Parser& parser, bool is_first_time) {
  if (is_first_time) {
    Request request;
    refusal_ = fill_request(parser, request);
    if (!refusal_ && (parser.chunked() || parser.content_length().value_or(0) > kUncountedBytes)) {
      refusal_ = context_.router.check_headers(request);
      begin_transfer();
    }
  }

  if (!refusal_ && transfer_ && !transfer_->grow_to(kBodyReadBytes + parser.get().body().size())) {
    refusal_ = error_response(AdmissionControl::transfer_dropped_error());
  }
  return !refusal_;
}

// Who pays for receiving the rest of this request.
TenantId Connection::payer_of(const Parser& parser) const {
  return transfer_ ? tenant_of_upload(parser.content_length().value_or(parser.get().body().size()))
                   : TenantId::kNone;
}

void Connection::count_reply(Response& response, bool may_refuse) {
  begin_transfer();
  if (!transfer_->send(response.body, 0, may_refuse) && may_refuse) {
    transfer_.reset();
    response = error_response(AdmissionControl::transfer_dropped_error());
  }
}

void Connection::begin_transfer() {
  transfer_.emplace(context_.transfers, [&loop = Loop::current(), weak = weak_from_this()] {
    loop.post([weak] {
      if (const auto self = weak.lock()) {
        self->abandon_transfer();
      }
    });
  });
}

void Connection::abandon_transfer() {
  if (!transfer_ || !transfer_->is_dropped()) {
    return;  // The dropped transfer ended before this callback ran.
  }
  if (state_ == State::kSending) {
    return close();
  }

  // Cancel the read, after which the client is sent the error. TLS may be between two reads and
  // miss the cancellation, so set a timeout too.
  beast::error_code ignored;
  std::ignore = transport_.socket().cancel(ignored);
  set_timeout(kClosingTimeout);
}

Task<> Connection::refuse(Response response) {
  set_timeout(kClosingTimeout);
  co_await transport_.write(format_head(response, /*keep_alive=*/false), *response.body);

  // Closing with input unread resets the connection, and the client might never see why.
  beast::error_code error;
  std::ignore = transport_.socket().shutdown(Socket::shutdown_send, error);
  while (!error) {
    const auto buffer = received_.prepare(kUncountedBytes);
    error =
        std::get<0>(co_await transport_.read_some(buffer, Tenant::of_operation("refusal").id()));
  }
}

std::string_view Connection::format_head(const Response& response, bool keep_alive) {
  const auto reason = beast::http::obsolete_reason(beast::http::int_to_status(response.status));

  head_.clear();
  fmt::format_to(fmt::appender(head_),
                 FMT_COMPILE("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n"
                             "Connection: {}\r\n{}"),
                 response.status, std::string_view(reason), response.content_type,
                 response.body->size(), keep_alive ? "keep-alive" : "close", response.headers);
  append_common_headers(head_, context_.clock.now(), context_.origins, origin_);
  head_.append("\r\n"sv);
  return {head_.data(), head_.size()};
}

void Connection::watch_client() {
  is_watching_ = true;
  transport_.socket().async_wait(Socket::wait_read,
                                 [self = shared_from_this()](beast::error_code error) {
                                   if (error || !self->is_watching_) {
                                     return;
                                   }

                                   const Transport::ClientState client = self->transport_.peek();
                                   if (client == Transport::ClientState::kSilent) {
                                     self->watch_client();
                                   } else if (client == Transport::ClientState::kGone) {
                                     self->stop_.request_stop();
                                   }
                                 });
}

// Closes the connection once it has waited for the client throughout one whole `timeout`.
void Connection::set_timeout(Duration timeout) {
  has_progressed_ = false;
  watchdog_ = context_.clock.set_alarm(timeout, [this, timeout] {
    if (has_progressed_ || state_ == State::kAnswering) {
      set_timeout(timeout);
    } else {
      close();
    }
  });
}

void Connection::drain() {
  stop_.request_stop();
  if (state_ == State::kIdle) {
    close();
  } else if (transport_.socket().is_open()) {
    set_timeout(kClosingTimeout);
  }
}

void Connection::close() {
  beast::error_code ignored;
  std::ignore = transport_.socket().close(ignored);
}

}  // namespace

Task<> serve_connection(Socket socket, const ConnectionContext& context, std::stop_token stop) {
  const auto connection = std::make_shared<Connection>(std::move(socket), context);
  const std::stop_callback on_stop(stop, [&loop = Loop::current(), &connection] {
    loop.post([connection] { connection->drain(); });
  });
  co_await connection->serve();
}

}  // namespace levee::api::http
