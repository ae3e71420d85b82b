#include "api/http/connection.h"

#include <array>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/compile.h>

#include "base/loop.h"

namespace levee::api::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using namespace std::chrono_literals;
using Parser = beast::http::request_parser<beast::http::string_body>;

constexpr std::size_t kMaxHeaderBytes = 32 << 10;
constexpr std::size_t kHeaderReadBytes = 4 << 10;
constexpr std::size_t kBodyReadBytes = 64 << 10;

// A client has at least this long to send its next request, or to take its response. It is longer
// than load balancers keep an idle connection, so that they close first.
constexpr Duration kPatience = 120s;

// What it has once the server is stopping, or has refused to read any further.
constexpr Duration kLastPatience = 3s;

constexpr auto kOrError = asio::as_tuple(asio::use_awaitable_t<Executor>());

Response refusal(beast::error_code error) {
  if (error == beast::http::error::body_limit) {
    const auto problem = fmt::format("the body is over {} MiB", wire::kMaxRequestBytes >> 20);
    return error_response({Code::kInvalidArgument, problem}, 413);
  }
  if (error == beast::http::error::header_limit) {
    const auto problem = fmt::format("the URL and headers are over {} KiB", kMaxHeaderBytes >> 10);
    return error_response({Code::kInvalidArgument, problem}, 431);
  }
  return error_response({Code::kInvalidArgument, "malformed HTTP request: " + error.message()});
}

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, const Router& router, Clock& clock)
      : socket_(std::move(socket)), router_(router), clock_(clock) {}

  Task<> serve();

  // The server is stopping.
  void wind_down();

 private:
  enum class State { kIdle, kTransferring, kAnswering };

  Task<beast::error_code> read(Parser& parser);
  Task<bool> write(std::string_view head, std::string_view body);
  Task<> refuse(beast::error_code error);
  std::string_view head_of(const Response& response, bool keep_alive);

  void watch_client();
  void allow(Duration patience);
  void close();

  Socket socket_;
  const Router& router_;
  Clock& clock_;

  beast::flat_buffer received_;
  fmt::memory_buffer head_;
  State state_ = State::kIdle;
  std::stop_source stop_;
  bool is_watching_ = false;

  std::unique_ptr<Clock::Alarm> watchdog_;
  bool has_progressed_ = false;
};

Task<> Connection::serve() {
  beast::error_code ignored;
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  std::ignore = socket_.non_blocking(true, ignored);
  allow(kPatience);

  Request request{.stop = stop_.get_token(), .watch_client = [this] { watch_client(); }};
  for (bool keep_alive = true; keep_alive && !stop_.stop_requested();) {
    Parser parser;
    if (const beast::error_code error = co_await read(parser)) {
      co_await refuse(error);
      break;
    }

    const Parser::value_type& parsed = parser.get();
    request.method = parsed.method_string();
    request.target = parsed.target();
    request.body = parsed.body();

    state_ = State::kAnswering;
    const Response response = co_await router_.answer(request);
    state_ = State::kTransferring;
    has_progressed_ = true;
    if (std::exchange(is_watching_, false)) {
      std::ignore = socket_.cancel(ignored);
    }

    keep_alive = parsed.keep_alive() && !stop_.stop_requested();
    const std::string_view body = request.method == "HEAD" ? "" : std::string_view(*response.body);
    if (!co_await write(head_of(response, keep_alive), body)) {
      break;
    }
  }

  watchdog_.reset();
  close();
}

Task<beast::error_code> Connection::read(Parser& parser) {
  parser.header_limit(kMaxHeaderBytes);
  parser.body_limit(wire::kMaxRequestBytes);

  // A request that came with the last one would otherwise be answered without a pause for the
  // others.
  if (received_.size() > 0) {
    co_await yield();
  }

  for (bool has_continued = false;;) {
    beast::error_code error;
    while (received_.size() > 0 && !parser.is_done() && !error) {
      received_.consume(parser.put(received_.data(), error));
    }
    if (parser.is_done() || (error && error != beast::http::error::need_more)) {
      co_return error;
    }
    if (received_.size() > kMaxHeaderBytes) {  // The parser doesn't bound a chunk's header.
      co_return beast::http::error::header_limit;
    }

    state_ = parser.got_some() ? State::kTransferring : State::kIdle;
    if (parser.is_header_done() && !std::exchange(has_continued, true) &&
        beast::iequals(parser.get()[beast::http::field::expect], "100-continue")) {
      co_await write("HTTP/1.1 100 Continue\r\n\r\n", "");
    }

    const auto room =
        received_.prepare(parser.is_header_done() ? kBodyReadBytes : kHeaderReadBytes);
    const auto [lost, bytes] = co_await socket_.async_read_some(room, kOrError);
    if (lost) {
      co_return lost;
    }
    received_.commit(bytes);
  }
}

Task<bool> Connection::write(std::string_view head, std::string_view body) {
  std::array<asio::const_buffer, 2> parts = {asio::buffer(head), asio::buffer(body)};

  // Nearly every response fits the socket's buffer, and then needs no trip through the loop.
  beast::error_code error;
  const std::size_t sent = socket_.write_some(parts, error);
  if (sent == head.size() + body.size()) {
    co_return true;
  }

  parts[0] += sent;
  parts[1] += sent - std::min(sent, head.size());
  co_return !std::get<0>(co_await asio::async_write(socket_, parts, kOrError));
}

Task<> Connection::refuse(beast::error_code error) {
  const beast::error_code any_parse_error = beast::http::error::bad_method;
  if (error.category() != any_parse_error.category()) {
    co_return;
  }

  const Response response = refusal(error);
  allow(kLastPatience);
  co_await write(head_of(response, /*keep_alive=*/false), *response.body);

  // Closing with input unread resets the connection, and the client might never see why.
  std::ignore = socket_.shutdown(Socket::shutdown_send, error);
  while (!error) {
    error =
        std::get<0>(co_await socket_.async_read_some(received_.prepare(kBodyReadBytes), kOrError));
  }
}

std::string_view Connection::head_of(const Response& response, bool keep_alive) {
  const auto reason = beast::http::obsolete_reason(beast::http::int_to_status(response.status));

  head_.clear();
  fmt::format_to(fmt::appender(head_),
                 FMT_COMPILE("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n"
                             "Connection: {}\r\n{}\r\n"),
                 response.status, std::string_view(reason), response.content_type,
                 response.body->size(), keep_alive ? "keep-alive" : "close", response.headers);
  return {head_.data(), head_.size()};
}

void Connection::watch_client() {
  is_watching_ = true;
  socket_.async_wait(Socket::wait_read, [self = shared_from_this()](beast::error_code error) {
    if (error || !self->is_watching_) {
      return;
    }

    char next = 0;
    self->socket_.receive(asio::buffer(&next, 1), Socket::message_peek, error);
    if (error == asio::error::would_block) {
      self->watch_client();
    } else if (error) {
      self->stop_.request_stop();
    }
  });
}

// Closes the connection after a whole period in which it was waiting for the client.
void Connection::allow(Duration patience) {
  has_progressed_ = false;
  watchdog_ = clock_.set_alarm(patience, [this, patience] {
    if (has_progressed_ || state_ == State::kAnswering) {
      allow(patience);
    } else {
      close();
    }
  });
}

void Connection::wind_down() {
  stop_.request_stop();
  if (state_ == State::kIdle) {
    close();
  } else if (socket_.is_open()) {
    allow(kLastPatience);
  }
}

void Connection::close() {
  beast::error_code ignored;
  std::ignore = socket_.close(ignored);
}

}  // namespace

Task<> serve_connection(Socket socket, const Router& router, Clock& clock, std::stop_token stop) {
  const auto connection = std::make_shared<Connection>(std::move(socket), router, clock);
  const std::stop_callback on_stop(stop, [&loop = Loop::current(), &connection] {
    loop.post([connection] { connection->wind_down(); });
  });
  co_await connection->serve();
}

}  // namespace levee::api::http
