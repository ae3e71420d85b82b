#include "api/http/event_response.h"

#include <fmt/compile.h>
#include <netinet/tcp.h>

namespace levee::api::http {
namespace {

// A client that has stopped reading holds a copy of this much.
constexpr std::size_t kPieceBytes = 64 << 10;

// What the kernel may hold that it has not yet sent. Its own limit is several MiB for each socket.
constexpr int kUnsentBytes = 128 << 10;

// The kernel closes the connection if a heartbeat goes unacknowledged for this long.
constexpr int kUnacknowledgedMs = 30'000;

void set_tcp_option(Socket& socket, int option, int value) {
  std::ignore = setsockopt(socket.native_handle(), IPPROTO_TCP, option, &value, sizeof(value));
}

}  // namespace

Task<bool> EventResponse::write(std::span<const Reply> frames) {
  if (!has_begun_ && !co_await write_head()) {
    co_return false;
  }

  for (std::size_t offset = 0; !frames.empty();) {
    const std::string piece = next_piece(frames, offset);
    if (!co_await transport_.write(piece, "")) {
      co_return false;
    }
  }
  co_return true;
}

// Takes up to kPieceBytes from the frames, of which the first has been sent up to `offset`.
std::string EventResponse::next_piece(std::span<const Reply>& frames, std::size_t& offset) const {
  constexpr std::size_t kChunkOverhead = 16;
  std::size_t left = 0;
  for (const Reply& frame : frames) {
    left += frame->size();
  }
  left = std::min(left - offset, kPieceBytes);

  std::string piece;
  piece.reserve(left + kChunkOverhead);
  if (body_ == Body::kChunked) {
    fmt::format_to(std::back_inserter(piece), FMT_COMPILE("{:x}\r\n"), left);
  }
  while (left > 0) {
    const std::string_view part = std::string_view(*frames.front()).substr(offset, left);
    piece += part;
    left -= part.size();
    offset += part.size();
    if (offset == frames.front()->size()) {
      frames = frames.subspan(1);
      offset = 0;
    }
  }
  if (body_ == Body::kChunked) {
    piece += "\r\n";
  }
  return piece;
}

// X-Accel-Buffering keeps nginx from holding the events back.
Task<bool> EventResponse::write_head() {
  has_begun_ = true;
  set_tcp_option(transport_.socket(), TCP_NOTSENT_LOWAT, kUnsentBytes);
  set_tcp_option(transport_.socket(), TCP_USER_TIMEOUT, kUnacknowledgedMs);

  const std::string head = fmt::format(
      "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nCache-Control: no-store\r\n"
      "X-Accel-Buffering: no\r\nConnection: close\r\n{}{}\r\n",
      body_ == Body::kChunked ? "Transfer-Encoding: chunked\r\n" : "", begin_());
  co_return co_await transport_.write(head, "") && body_ != Body::kNone;
}

// A reset, so that the kernel too drops what it holds.
void EventResponse::abort() {
  boost::system::error_code ignored;
  std::ignore = transport_.socket().set_option(Socket::linger(true, 0), ignored);
  std::ignore = transport_.socket().close(ignored);
}

Task<> EventResponse::finish(std::string_view error) {
  const Reply comment = std::make_shared<const std::string>(fmt::format(": end {}\n\n", error));
  if (body_ != Body::kNone && co_await write({&comment, 1}) && body_ == Body::kChunked) {
    co_await transport_.write("0\r\n\r\n", "");
  }
}

}  // namespace levee::api::http
