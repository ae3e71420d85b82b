#include "connection.h"

#include <array>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace levee::bench {
namespace {

constexpr int kGreetingTimeoutMs = 60'000;

// All connections share it, so it stays in the processor's cache.
std::array<char, 256 << 10> input_buffer;

void expect_success(bool has_succeeded, const char* call) {
  if (!has_succeeded) {
    throw std::system_error(errno, std::generic_category(), call);
  }
}

}  // namespace

Connection::Connection(int port, std::unique_ptr<Protocol> protocol,
                       std::span<const std::string> greetings)
    : descriptor_(socket(AF_INET, SOCK_STREAM, 0)), protocol_(std::move(protocol)) {
  const int on = 1;
  setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));

  const sockaddr_in server = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const auto* address = reinterpret_cast<const sockaddr*>(&server);
  expect_success(connect(descriptor_, address, sizeof(server)) == 0, "connect");

  protocol_->open(output_);
  flush();
  for (const std::string& greeting : greetings) {
    begin(greeting);
    do {
      pollfd reply = {.fd = descriptor_, .events = POLLIN};
      expect_reply(poll(&reply, 1, kGreetingTimeoutMs) == 1, "none to a greeting");
    } while (!receive().answer);
  }
  fcntl(descriptor_, F_SETFL, O_NONBLOCK);
}

Connection::~Connection() {
  close(descriptor_);
}

void Connection::begin(std::string_view request) {
  protocol_->begin(request, output_);
  flush();
}

ParseResult Connection::receive() {
  const ssize_t received = recv(descriptor_, input_buffer.data(), input_buffer.size(), 0);
  if (received < 0 && errno == EAGAIN) {
    return {};
  }
  expect_success(received >= 0, "recv");
  if (received == 0) {
    throw std::runtime_error("the server closed a connection");
  }

  std::string_view input(input_buffer.data(), received);
  kept_input_.erase(0, std::exchange(used_bytes_, 0));
  if (!kept_input_.empty()) {
    input = kept_input_.append(input);
  }

  const ParseResult parsed = protocol_->receive(input, output_);
  if (kept_input_.empty()) {
    kept_input_ = input.substr(parsed.used);
  } else {
    used_bytes_ = parsed.used;
  }

  flush();
  return parsed;
}

void Connection::flush() {
  if (output_.empty()) {
    return;
  }

  const std::string_view unsent = std::string_view(output_).substr(sent_bytes_);
  const ssize_t sent = send(descriptor_, unsent.data(), unsent.size(), MSG_NOSIGNAL);
  expect_success(sent >= 0 || errno == EAGAIN, "send");

  sent_bytes_ += sent > 0 ? sent : 0;
  if (sent_bytes_ == output_.size()) {
    output_.clear();
    sent_bytes_ = 0;
  }
}

}  // namespace levee::bench
