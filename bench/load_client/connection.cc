#include "connection.h"

#include <algorithm>
#include <array>
#include <system_error>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

namespace levee::bench {
namespace {

// All connections share it, so it stays in the processor's cache.
std::array<char, 256 << 10> input_buffer;

void expect_success(bool has_succeeded, const char* call) {
  if (!has_succeeded) {
    throw std::system_error(errno, std::generic_category(), call);
  }
}

}  // namespace

Connection::Connection(int port, std::unique_ptr<Protocol> protocol)
    : descriptor_(socket(AF_INET, SOCK_STREAM, 0)), protocol_(std::move(protocol)) {
  const int on = 1;
  const timeval timeout = {.tv_sec = 60};
  setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));

  const sockaddr_in server = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const auto* address = reinterpret_cast<const sockaddr*>(&server);
  expect_success(connect(descriptor_, address, sizeof(server)) == 0, "connect");
}

Connection::~Connection() {
  close(descriptor_);
}

void Connection::begin(std::string_view request) {
  protocol_->begin(request, output_);
  flush();
}

std::optional<std::string_view> Connection::receive() {
  const std::size_t kept = unused_input_.copy(input_buffer.data(), input_buffer.size());
  const ssize_t received = recv(descriptor_, &input_buffer[kept], input_buffer.size() - kept, 0);
  expect_success(received >= 0, "recv");
  if (received == 0) {
    throw std::runtime_error("the server closed a connection");
  }

  const std::string_view input(input_buffer.data(), kept + received);
  const ParseResult parsed = protocol_->receive(input, output_);
  unused_input_ = input.substr(parsed.used);
  expect_reply(unused_input_.size() < input_buffer.size(), input);

  flush();
  return parsed.answer;
}

void Connection::flush() {
  if (!output_.empty()) {
    const ssize_t sent = send(descriptor_, output_.data(), output_.size(), MSG_NOSIGNAL);
    expect_success(sent == std::ssize(output_), "send");
    output_.clear();
  }
}

}  // namespace levee::bench
